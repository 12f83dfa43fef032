// The numbers that the console shows. The tests share one server, and the first counts on its being empty.
// With SCREENSHOTS set to a folder, each view is also saved there, in both themes and at a phone's width.
import assert from "node:assert/strict";
import { after } from "node:test";
import type { Locator, Page } from "playwright-core";
import { button, pagesOf, see, startBrowser, startSite } from "./site";

const site = await startSite("./test/figures");
const browser = await startBrowser();
const inPage = pagesOf(site, browser);
after(() => Promise.all([browser.close(), site.close()]));

const tell = (session: string, text: string) => site.api(`/v1/sessions/${session}/messages?wait=true`, { text });
const show = (session: string, component: string, props: object) => tell(session, `show ${JSON.stringify({ component, props })}`);
const open = (page: Page, view: string) => page.goto(`${site.url}/#/${view}`);
const texts = async (all: Locator) => (await all.allTextContents()).map((text) => text.trim());

async function facts(list: Locator): Promise<Record<string, string | undefined>> {
  await list.locator("dd").first().waitFor();
  const values = await texts(list.locator("dd"));
  return Object.fromEntries((await texts(list.locator("dt"))).map((name, i) => [name, values[i]]));
}

async function picture(page: Page, name: string) {
  const folder = process.env.SCREENSHOTS;
  if (!folder) return;
  for (const [width, colorScheme] of [
    [380, "light"],
    [380, "dark"],
    [1280, "dark"],
    [1280, "light"],
  ] as const) {
    await page.setViewportSize({ width, height: 1100 });
    await page.emulateMedia({ colorScheme });
    await page.waitForTimeout(400);
    await page.screenshot({ path: `${folder}/${name}-${width}-${colorScheme}.png` });
  }
}

// In this zone it is about noon, so that all the requests fall on one of its days. It is never UTC.
const hoursBehind = new Date().getUTCHours() - 12 || 1;
const timezoneId = `Etc/GMT${hoursBehind > 0 ? "+" : ""}${hoursBehind}`;

inPage(
  "the overview and the side panel count requests by outcome, with their sub-agents",
  async (page) => {
    await tell("team", `delegate ${JSON.stringify({ agent: "researcher", task: "price {}" })}`);
    await open(page, "s/team");
    assert.deepEqual(await facts(page.getByRole("region", { name: "Usage" })), {
      "Model calls": "4",
      "Tool calls": "2",
      "Tokens in": "102,000",
      "From the cache": "1%",
      "Tokens out": "10,200",
      Cost: "1.53",
    });
    await open(page, "overview");
    assert.match((await facts(page.locator(".tiles")))["Median request"] ?? "", /^\d+\.\d s /); // the sub-agent's tool takes a second

    for (const session of ["approved", "stopped", "waits"]) await tell(session, "buy {}");
    await site.answer("approved", { decision: "approve" });
    await site.api("/v1/sessions/stopped/stop", {});
    await tell("broken", "break");
    await button(page, "Week").click();
    await see(page, "2 done · 1 stopped · 1 waiting");
    const { Requests, Failures, Tokens } = await facts(page.locator(".tiles"));
    assert.deepEqual([Requests?.split(" ")[0], Failures, Tokens], ["5", "1 20% of requests", "116,600 2% of input cached"]);
    await see(page, /Since .*12:00\sAM, in 5 sessions/);
    const today = new Date().toLocaleDateString("en-US", { month: "short", day: "numeric", timeZone: timezoneId });
    const tips = await texts(page.getByRole("img", { name: "Requests" }).locator("title"));
    assert.equal(tips.at(-1), `${today}\nDone: 2\nFailed: 1\nStopped: 1\nWaiting: 1\nRunning: 0`);
    assert.equal(new Set(tips.map((tip) => tip.split("\n")[0])).size, 7);
    await picture(page, "overview");
  },
  { timezoneId, locale: "en-US" },
);

inPage("the explorer has errand's own tools, the agent's autonomy and a flow's narrowing", async (page) => {
  await open(page, "tools");
  await page.getByLabel("Agent").selectOption("In open: all tools");
  await page.getByLabel("Request").fill("buy or label an item");
  const offer = page.getByRole("region", { name: "Offer" });
  await offer.getByText("delegate").waitFor();
  await offer.getByText("show", { exact: true }).waitFor();
  const asking = page.getByRole("region", { name: "Ranking" }).getByRole("listitem").filter({ hasText: "asks first" });
  assert.deepEqual(await texts(asking.locator("header > b")), ["buy"]);
  await picture(page, "explorer");
  await page.getByLabel("Agent").selectOption("In quoting: price");
  await offer.getByText("delegate").waitFor({ state: "detached" });
  assert.deepEqual(
    (await texts(offer.locator(".call b"))).filter((name) => ["buy", "label", "stock", "price", "show"].includes(name)),
    ["price"],
  );
});

inPage(
  "charts show every value, digit and label",
  async (page) => {
    const chart = (kind: string, title: string, labels: string[], ...lists: number[][]) =>
      show("charts", "chart", { kind, title, labels, series: lists.map((values, i) => ({ name: `Year ${i + 1}`, values })) });
    const offices = ["North", "South", "East", "West", "Centre", "Islands"].map((name) => `Regional sales office ${name}`);
    await chart("pie", "Profit", ["Tea", "Milk"], [100, -50]);
    await chart("pie", "Share", ["Tea", "Milk"], [1999.99, 1], [30, 10]);
    await chart("bar", "Sales", offices, [1, 2, 3, -4, 5, 1999.99]);
    await chart("line", "Trend", offices, [1, 2, 3, 4, 5, 1999.99]);
    await open(page, "s/charts");
    const card = (title: string) => page.locator(".component").filter({ has: page.getByRole("heading", { name: title }) });
    await card("Trend").getByRole("img").first().waitFor();

    assert.deepEqual(await texts(card("Profit").locator("svg title")), ["Tea\nYear 1: 100", "Milk\nYear 1: -50"]);
    assert.deepEqual(await texts(card("Share").getByRole("listitem")), [
      "Tea: 1,999.99 (>99%)",
      "Milk: 1 (<1%)",
      "Tea: 30 (75%)",
      "Milk: 10 (25%)",
    ]);
    const sales = await facts(card("Sales"));
    assert.deepEqual([Object.keys(sales), Object.values(sales)], [offices, ["1", "2", "3", "-4", "5", "1,999.99"]]);
    const axis = await texts(card("Trend").locator('text[text-anchor="middle"]'));
    assert.ok(axis.length >= 3 && axis.every((label) => offices.includes(`Regional sales office ${label}`)), axis.join());
    assert.equal((await texts(card("Trend").locator("svg title"))).at(-1), `${offices[5]}\nYear 1: 1,999.99`);
    await picture(page, "charts");
    await card("Trend").getByRole("button", { name: "Values" }).click();
    await card("Trend").getByRole("cell", { name: "1,999.99" }).waitFor();
  },
  { viewport: { width: 380, height: 740 } },
);

inPage("labels that differ only in the middle do not all read the same", async (page) => {
  const lists = {
    Days: [1, 2, 3, 4].map((day) => `2026-03-0${day}T00:00:00Z`),
    Hours: [1, 2, 3, 4].map((hour) => `2026-03-01T0${hour}:00:00+01:00`),
  };
  for (const [title, labels] of Object.entries(lists))
    await show("times", "chart", { kind: "line", title, labels, series: [{ name: "Orders", values: [1, 2, 3, 4] }] });
  await open(page, "s/times");
  for (const name of Object.keys(lists)) {
    const axis = page.getByRole("img", { name }).locator('text[text-anchor="middle"]');
    await axis.first().waitFor();
    assert.equal(new Set(await texts(axis)).size, 4, name);
  }
});

inPage("a failed call is red in the timeline, and is found by its status", async (page) => {
  await tell("down", "stock {}");
  await open(page, "s/down/timeline");
  const colour = (mark: Locator) => mark.evaluate((element) => getComputedStyle(element).backgroundColor);
  const key = (name: string) => colour(page.locator(".toolbar .legend li", { hasText: name }).locator("i"));
  const failure = page.getByRole("option", { name: /action.completed/ });
  assert.equal(await colour(failure.locator(".span")), await key("Failed"));
  assert.notEqual(await key("Failed"), await key("Tool"));
  await picture(page, "timeline");
  await page.getByLabel("Filter events").fill("503 stock");
  await see(page, /^1 event$/);
  await failure.waitFor();
});

inPage("a shown form offers every choice, and refuses what its schema forbids", async (page) => {
  const properties = {
    guests: { type: "integer", minimum: 1, maximum: 8 },
    extras: { type: "array", items: { enum: ["cake", "candles"] } },
    room: { anyOf: [{ $ref: "#/$defs/room" }, { type: "null" }] },
  };
  const schema = { type: "object", required: ["guests"], properties, $defs: { room: { enum: ["garden", "cellar"] } } };
  await show("form", "form", { title: "Party", schema });
  await open(page, "s/form");
  await page.getByLabel("guests").fill("2.5");
  await page.getByLabel("candles").check();
  await page.getByLabel("room").selectOption("cellar");
  await button(page, "Submit").click();
  await page.getByRole("alert").filter({ hasText: "guests" }).waitFor();
  assert.doesNotMatch(await site.api("/v1/sessions/form/log"), /message\.json/);
  await picture(page, "form");
  await page.getByLabel("guests").fill("3");
  const accepted = page.waitForResponse((response) => response.url().endsWith("/messages"));
  await button(page, "Submit").click();
  assert.equal((await accepted).status(), 202);
  assert.match(await site.api("/v1/sessions/form/log"), /\{"guests":3,"extras":\["candles"\],"room":"cellar"\}/);
});

async function many(count: number, prefix: string, text: string) {
  for (let i = 0; i < count; i += 20)
    await Promise.all(Array.from({ length: Math.min(20, count - i) }, (_, n) => tell(prefix + (i + n), text)));
}

inPage("the inbox is right behind newer sessions, counts and pages past 1,000, and says when it is cut off", async (page) => {
  const badge = (count: number) => page.locator(".badge", { hasText: new RegExp(`^${count}$`) }).waitFor();
  const cards = page.locator(".waiting-session");
  const { cards: before } = JSON.parse(await site.api("/v1/inbox/summary")) as { cards: number };
  await tell("old", "buy {}");
  await tell("oldest", "Hello");
  await many(120, "newer", "Hello");
  await open(page, "inbox");
  await badge(before + 1);
  await cards.locator('a[href$="/old"]').waitFor();
  await site.api("/v1/sessions/old/stop", {});
  await cards.locator('a[href$="/old"]').waitFor({ state: "detached" });

  await tell("oldest", "buy {}");
  await many(1005, "asks", "buy {}");
  await badge(before + 1006);
  for (let number = 1; number < 11; number++) {
    await see(page, `Page ${number} ·`);
    const first = await cards.locator("h2 a").first().getAttribute("href");
    await button(page, "Older").dispatchEvent("click");
    await cards.locator(`h2 a[href="${first}"]`).waitFor({ state: "detached" });
  }
  await cards.locator('a[href$="/oldest"]').waitFor();
  assert.equal(await cards.count(), before + 6);

  await page.context().setOffline(true);
  await see(page, /The server cannot be reached\. This is how things stood at/);
  await picture(page, "inbox");
  await page.context().setOffline(false);
  await page.getByRole("alert").first().waitFor({ state: "detached" });
});

inPage("the overview covers more than 1,000 sessions", async (page) => {
  await open(page, "overview"); // the inbox's test has made them
  await see(page, /, in 1,1\d\d sessions/);
});
