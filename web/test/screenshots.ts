// Saves a picture of every view in a folder. "chat.png" is the one in the docs.
import { join } from "node:path";
import { button, say, see, startBrowser, startSite, token } from "./site";

const folder = process.argv[2];
if (!folder) throw new Error("usage: npm run screenshots -- FOLDER");
const [site, browser] = [await startSite(), await startBrowser()];
const page = await browser.newPage({ viewport: { width: 1360, height: 900 }, deviceScaleFactor: 1.5 });

async function shoot(name: string) {
  await page.mouse.move(0, 0);
  await page.waitForTimeout(500);
  await page.screenshot({ path: join(folder ?? "", `${name}.png`) });
}

async function visit(name: string, route: string) {
  await page.goto(`${site.url}/#/${route}`);
  await shoot(name);
}

try {
  await page.goto(site.url);
  await shoot("signin");
  await page.goto(`${site.url}/#token=${token}`);
  const requests = {
    cart: "What is in my cart?",
    failed: "Fail on purpose",
    parts: "Show me headphones",
    quote: "Quote that page",
    buy: "Buy the Heron and review it",
  };
  for (const [id, text] of Object.entries(requests)) await site.api(`/v1/sessions/${id}/messages?wait=true`, { text });
  for (let i = 0; i < 3; i++) await site.answer("buy", { decision: "approve" });
  await shoot("welcome");
  await say(page, "Find me a laptop for video editing, under 2,500");
  await button(page, "Approve").waitFor();
  const team = page.url().split("#/")[1] ?? "";
  await shoot("chat");
  await visit("inbox", "inbox");
  await visit("components", "s/parts");
  await visit("hostile", "s/quote");
  await visit("timeline", `${team}/timeline`);
  await visit("overview", "overview");
  await page.emulateMedia({ colorScheme: "dark" });
  await visit("tools", "tools");
  await page.getByLabel("Request").fill("cancel my last order");
  await see(page, "Ranking");
  await shoot("tools");
  await page.goto(`${site.url}/#/s/buy`);
  await page.getByRole("button", { name: /^ok Add.*cart/ }).click();
  await shoot("dark");
  await page.setViewportSize({ width: 390, height: 800 });
  for (const [name, route] of Object.entries({
    chat: team,
    timeline: `${team}/timeline`,
    details: `${team}/details`,
    overview: "overview",
  }))
    await visit(`phone-${name}`, route);
  await button(page, "Menu").click();
  await shoot("phone-menu");
} finally {
  await Promise.all([browser.close(), site.close()]);
}
