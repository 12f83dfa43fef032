import assert from "node:assert/strict";
import { after, test } from "node:test";
import type { Page } from "playwright-core";
import type { AnyEvent } from "../src/client/types";
import { Fold } from "../src/client/fold";
import { button, pagesOf, say, see, startBrowser, startSite } from "./site";

const site = await startSite("./test/changes");
const browser = await startBrowser();
after(() => Promise.all([browser.close(), site.close()]));
const inPage = pagesOf(site, browser);

type Call = [tool: string, args: object];
interface Edit {
  id: number;
  body: Record<string, unknown>;
}

const edit = (id: number, body: object = { state: "closed" }): Call => ["edit_issue", { id, body }];
const range = (from: number, length: number) => Array.from({ length }, (_, i) => from + i);
const program = (code: string): Call => ["run_program", { code }];
const card = (page: Page) => page.getByRole("region", { name: "Approval needed" });
const tick = (page: Page, name: string | RegExp) => page.getByRole("checkbox", { name });
const sessionOf = (page: Page) => page.url().split("/")[5] ?? "";
const sent = async () => JSON.parse(await site.api("/test/sent", {})) as Edit[];
const sentIDs = async () => (await sent()).map(({ id }) => id);

/** Has the model make these calls in one step. */
async function propose(page: Page, lead: Call[], helper: Call[] = []) {
  await sent();
  await site.api("/test/calls", { lead, helper });
  await say(page, "Tidy up");
}

inPage("one card says what will happen, and a part is approved, watched and undone", async (page) => {
  await propose(page, [
    edit(1),
    edit(2),
    edit(3, { title: "slow" }),
    edit(4),
    ["watch", { name: "bug" }],
    ["delete_label", { name: "wontfix" }],
  ]);
  await card(page).getByText("To Tracker at https://issues.example.com as release-bot").waitFor();
  assert.match(
    await card(page).getByRole("group", { name: "Edit an issue" }).innerText(),
    /Can be undone\s+1\s+#1 Typo on the checkout page\s+state\s+open → closed/,
  );
  assert.match(await card(page).getByRole("group", { name: "Delete a label" }).innerText(), /Cannot be undone[^]*wontfix/);
  await card(page).getByRole("group", { name: "Watch a label" }).getByText("needs no approval").waitFor();
  await button(page, "Exact request of change 2").click();
  await see(page, '"id": 2');
  await page.getByRole("link", { name: "Inbox 1" }).waitFor();
  await button(page, "Approve all 6").waitFor();
  await tick(page, /^Change 2,/).press("Space");
  await tick(page, /^Change 2,/).press("Enter");
  await button(page, "Approve 5 of 6").click();

  await see(page, "2 of 6 · running");
  await site.api("/test/continue", {});
  await see(page, "5 done · 1 not approved");
  assert.deepEqual(await sentIDs(), [1, 3, 4]);
  assert.equal(await page.locator(".call").count(), 1);

  await site.api("/test/issue", { id: 4, body: { state: "open" } });
  await button(page, "Undo 3: 6 changes").click();
  const alone = card(page).getByRole("list", { name: "Left alone" });
  await alone.getByText("#4 Avatar is blurred").waitFor();
  await alone.getByText("Delete a label").waitFor();
  await button(page, "Approve all 2").click();
  await button(page, "Undo: 2 changes").waitFor();
  assert.deepEqual(await sent(), [
    { id: 3, body: { title: "Export times out" } },
    { id: 1, body: { state: "open" } },
  ]);

  await page.getByRole("link", { name: "Timeline" }).click();
  await page.getByLabel("Filter events").fill("changes.");
  await page.getByRole("option", { name: /changes.ended 5 done · 1 denied/ }).waitFor();
  await page.getByRole("option", { name: /changes.proposed 2 changes to undo/ }).waitFor();
});

inPage("a program's 3,000 rows are searched, scrolled and unticked in the inbox", async (page) => {
  await propose(page, [
    program(`for (let id = 10000; id < 12999; id++) await tools.edit_issue({id, body: {state: "closed"}});
      await tools.delete_label({name: "wontfix"});`),
  ]);
  await button(page, "Approve all 3,000").waitFor();
  await see(page, "let id = 10000");
  await see(page, "Delete a label × 1, cannot be undone");
  const address = page.url();
  await page.getByRole("link", { name: /Inbox/ }).click();
  await page.locator(".waiting-session .long").evaluate((list) => list.scrollTo(0, list.scrollHeight));
  await page.locator(".waiting-session").getByText("#12998").waitFor();
  assert.ok((await page.getByRole("listitem").count()) < 150);
  await tick(page, "All of: Delete a label").uncheck();
  await page.getByLabel("Search the changes").fill("TYPO checkout");
  await page.keyboard.press("Enter");
  await see(page, "600 of 3,000 match");
  await tick(page, "All that match").uncheck();
  await button(page, "Skip to the answer").press("Enter");
  assert.equal(await page.locator(":focus").innerText(), "Approve 2,399 of 3,000");
  await button(page, "Approve 2,399 of 3,000").click();
  await page.goto(address);
  await see(page, "2,399 done · 601 not approved");
  assert.deepEqual(
    await sentIDs(),
    range(10000, 2999).filter((id) => id % 5 !== 1),
  );
  await see(page, "3,000 calls");
  await button(page, "Calls").click();
  await page.getByRole("list", { name: "Calls" }).getByText('{"id":10000').waitFor();
  assert.ok((await page.locator(".call").count()) < 150);
});

inPage("a row is edited in a form, which leaves the rest exactly as it was", async (page) => {
  const body = { title: "", text: "one\r\ntwo", state: "closed", content: btoa("a\nb\n"), other: [null, { deep: true }] };
  await propose(page, [edit(20, body), edit(21)]);
  await button(page, "Edit change 1").click();
  await page.getByLabel("state").selectOption("open");
  assert.equal(await page.getByLabel("content").inputValue(), "a\nb\n");
  await page.getByLabel("content").fill("a\nü\n");
  await page.getByText("1 more field").click();
  await page.getByLabel("votes").fill("-1");
  await button(page, "Edit as JSON").click();
  assert.match(await page.getByLabel("Arguments").inputValue(), /"votes": -1/);
  await button(page, "Save the edit").click();
  assert.match(await page.locator(".edited").innerText(), /state\s+closed → open/);
  assert.deepEqual(await sent(), []);
  await button(page, "Approve all 2").click();

  await card(page).getByRole("alert").getByText("votes").waitFor();
  await page.getByLabel("votes").fill("2");
  await button(page, "Approve as edited").click();
  await see(page, "That is settled.");
  const content = Buffer.from("a\nü\n").toString("base64");
  assert.deepEqual((await sent())[0]?.body, { ...body, state: "open", votes: 2, content });
});

inPage("long text is a diff, hostile text stays text, and a row that somebody changed is asked again", async (page) => {
  const markup = '<img src="/test/loaded" onerror="window.hacked=1">';
  await site.api("/test/issue", { id: 30, body: { title: `${markup}\u202e`, text: "first\nsecond\nthird\n" } });
  await propose(page, [edit(30, { text: `first\n${markup}\nthird\n` }), edit(31, { title: "Mine" })]);
  await card(page).getByText(`#30 ${markup}\\u202e`).waitFor();
  assert.equal(await card(page).getByRole("deletion").innerText(), "-second");
  assert.equal(await card(page).getByRole("insertion").innerText(), `+${markup}`);
  await site.api("/test/issue", { id: 31, body: { title: "Theirs" } });
  await button(page, "Approve all 2").click();
  await card(page).getByText("Held:").waitFor();
  await card(page).getByText("Theirs → Mine").waitFor();
  await see(page, "1 of 2 · waiting");
  await button(page, "Deny").click();
  await button(page, "Deny the call").click();
  await see(page, "1 done · 1 not approved");
  assert.deepEqual(await sentIDs(), [30]);
});

inPage("a failure says what was done and what was not tried", async (page) => {
  await propose(page, [edit(40), edit(41, { title: "broken" }), edit(42)]);
  await button(page, "Approve all 3").click();
  await see(page, "1 done · 1 failed · 1 not tried");
  await page
    .getByRole("alert")
    .getByText(/#41[^]*the issue is locked/)
    .waitFor();
});

inPage("a row that somebody else answered is not offered, and an answer that lost says so", async (page) => {
  await propose(page, [edit(50), edit(51), edit(52)]);
  await button(page, "Approve all 3").waitFor();
  await site.answer(sessionOf(page), { decision: "deny" });
  await card(page).getByText("denied by operator").waitFor();
  assert.ok(await tick(page, /^Change 1,/).isDisabled());
  await page.route("**/answers", async (route) => {
    const { request_id } = route.request().postDataJSON() as { request_id: string };
    await site.api(`/v1/sessions/${sessionOf(page)}/answers`, { request_id, decision: "deny" });
    await route.continue();
  });
  await button(page, "Approve 2 of 3").click();
  await see(page, /Your answer to 3 changes did not count.*deny, by operator/);
  assert.deepEqual(await sent(), []);
});

inPage("a sub-agent's set is answered at the top, and undone from its card", async (page) => {
  await propose(page, [["delegate", { agent: "helper", task: "Close two" }]], [edit(60), edit(61)]);
  await card(page).getByText("helper").waitFor();
  await button(page, "Approve all 2").click();
  await see(page, "2 changes for helper: approved by operator");
  await page.getByRole("button", { name: /^ok helper/ }).click();
  await button(page, "Undo: 2 changes").click();
  await button(page, "Approve all 2").click();
  await page.getByRole("button", { name: /^ok Undo 2 changes/ }).waitFor();
  assert.deepEqual(await sentIDs(), [60, 61, 61, 60]);
});

inPage("a read that asks shows its exact request", async (page) => {
  await propose(page, [["read_audit", { name: "june" }]]);
  await card(page).getByText('"june"').waitFor();
  await button(page, "Approve").click();
  await page.getByRole("button", { name: /read_audit.*approved/ }).waitFor();
});

inPage("a rate limit and a program's sleep show as waiting", async (page) => {
  await propose(page, [edit(70), edit(71, { title: "limited" })]);
  await button(page, "Approve all 2").click();
  await see(page, /Waiting until .*HTTP 429/);
  await see(page, "1 of 2 · waiting");
  await propose(page, [program("await tools.ping({}); await sleep(600)")]);
  await see(page, "1 of 2 calls · waiting");
  await see(page, /^Waiting until [^H]*$/);
  await button(page, "Stop").click();
  await page.getByText("Waiting until").waitFor({ state: "detached" });
});

inPage(
  "a large set fits a phone",
  async (page) => {
    await propose(
      page,
      range(100, 30).map((id) => edit(id, { title: "x".repeat(100) })),
    );
    await button(page, "Approve all 30").waitFor();
    assert.equal(
      await page.locator("html, .scroll, .long").evaluateAll((all) => all.some((e) => e.scrollWidth > e.clientWidth)),
      false,
    );
  },
  { viewport: { width: 360, height: 740 }, hasTouch: true },
);

test("a set is not offered until all its requests have arrived", () => {
  const rows = [1, 2].map((number) => ({ number, call_id: `c${number}`, request_id: `r${number}` }));
  const fold = new Fold();
  const arriving = [{ name: "changes.proposed", rows }, ...rows.map((row) => ({ ...row, name: "approval.requested" }))].map(
    (e) => {
      fold.add(e as AnyEvent);
      return fold.arriving !== undefined;
    },
  );
  assert.deepEqual(arriving, [true, true, false]);
});

test("a set of 20,000 rows costs each event no more than a small one", () => {
  function cpuFor(length: number) {
    const rows = range(1, length).map((number) => ({
      number,
      call_id: `c${number}`,
      request_id: `r${number}`,
      parent: "p",
      tool: "t",
    }));
    const each = (name: string) => rows.map((row) => ({ ...row, name, status: "ok" }));
    const events = [
      { name: "action.started", call_id: "p", tool: "run_program" },
      ...each("call.requested"),
      { name: "changes.proposed", set_id: "s", rows },
      ...["approval.requested", "request.answered", "action.started", "action.completed"].flatMap(each),
    ];
    const [fold, before] = [new Fold(), process.cpuUsage()];
    for (const e of events) fold.add(e as AnyEvent);
    const { user, system } = process.cpuUsage(before);
    assert.deepEqual(
      fold.items.map((item) => (item.kind === "set" ? item.statuses : item.kind)),
      ["call", { ok: length }],
    );
    return user + system;
  }
  const tenSmall = range(0, 10).reduce((sum) => sum + cpuFor(2000), 0);
  assert.ok(cpuFor(20_000) < 5 * tenSmall); // were it quadratic, ten times
});
