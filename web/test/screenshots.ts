// Saves a picture of every view in a folder: in both themes, wide and at a phone's width.
// "chat-light.png" is the one in the docs.
import { join } from "node:path";
import { button, say, see, startBrowser, startSite, token } from "./site";

const [folder = "", ...only] = process.argv.slice(2);
if (!folder) throw new Error("usage: npm run screenshots -- FOLDER [FIXTURE...]");
const browser = await startBrowser();
const page = await browser.newPage({ deviceScaleFactor: 1.5, reducedMotion: "reduce" });
let site: Awaited<ReturnType<typeof startSite>>;

const [phone, wide] = [
  { width: 390, height: 800 },
  { width: 1360, height: 900 },
];

async function shoot(name: string) {
  await page.mouse.move(0, 0);
  for (const size of [phone, wide]) {
    await page.setViewportSize(size);
    await page.waitForTimeout(700); // by when an answer's buttons are ready
    for (const colorScheme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: join(folder, `${name}-${size === phone ? "phone-" : ""}${colorScheme}.png`) });
    }
  }
}

const open = (route: string) => page.goto(`${site.url}/#/${route}`);
const send = (id: string, text: string) => site.api(`/v1/sessions/${id}/messages?wait=true`, { text });

async function visit(name: string, route = name) {
  await open(route);
  await shoot(name);
}

async function shop() {
  await shoot("welcome");
  const requests = {
    failed: "Fail on purpose",
    parts: "Show me headphones",
    form: "Deliver it",
    buy: "Buy the Heron and review it",
  };
  for (const [id, text] of Object.entries(requests)) await send(id, text);
  for (let i = 0; i < 3; i++) await site.answer("buy", { decision: "approve" });
  await say(page, "Find me a laptop for video editing, under 2,500");
  await button(page, "Approve").waitFor();
  const team = page.url().split("#/")[1] ?? "";
  await shoot("chat");
  await visit("details", `${team}/details`);
  await open(`${team}/timeline`);
  await page
    .getByRole("option", { name: /llm\.requested/ })
    .nth(1)
    .click();
  await shoot("timeline");
  for (const id of ["parts", "form"]) await visit(id, `s/${id}`);
  for (const view of ["inbox", "overview"]) await visit(view);
  await open("tools");
  await page.getByLabel("Request").fill("cancel my last order");
  await see(page, "Ranking");
  await shoot("tools");

  await send("move", "Move house");
  await site.answer("move", { decision: "approve" });
  await open("s/move");
  await button(page, "Try again from here").click();
  await shoot("retry");
  await page.getByLabel("Your message").fill("Tell a story");
  await button(page, "Try again in a new session").click();
  await see(page, "世界");
  await button(page, "Stop").click();
  await see(page, "Stopped");
  await say(page, "Hesitate");
  await shoot("fork");
  await page.setViewportSize(phone);
  await button(page, "Menu").click();
  await page.getByLabel("Search sessions").fill("move");
  await shoot("menu");
  await button(page, "Sign out").click();
  await shoot("signin");
}

const tours: Record<string, () => Promise<unknown>> = {
  fixture: shop,
  async flow() {
    for (const text of ["refund", "help", "order"]) await send("a", text);
    await visit("flow");
  },
  async changes() {
    const lead = [1, 2, 3].map((id) => ["edit_issue", { id, body: { state: "closed" } }]);
    await site.api("/test/calls", { lead });
    await say(page, "Tidy up");
    await shoot("changes");
  },
  async notes() {
    await site.api("/v1/notes", { text: "Likes green tea" });
    await visit("notes");
  },
  recipes: () => visit("recipes"),
  schedules: () => visit("schedules"),
  outgoing: () => send("a", "Pay").then(() => visit("outgoing")),
};

try {
  for (const [fixture, tour] of Object.entries(tours)) {
    if (only.length > 0 && !only.includes(fixture)) continue;
    site = await startSite(`./test/${fixture}`);
    await page
      .goto(`${site.url}/#token=${token}`)
      .then(tour)
      .finally(() => site.close());
  }
} finally {
  await browser.close();
}
