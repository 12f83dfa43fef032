import assert from "node:assert/strict";
import { after } from "node:test";
import type { Locator, Page } from "playwright-core";
import { button, download, inFirefox, pagesOf, photo, say, see, startBrowser, startSite, token } from "./site";

const site = await startSite();
const browser = await startBrowser();
after(() => Promise.all([browser.close(), site.close()]));

const inPage = pagesOf(site, browser);

const logOf = (page: Page) => site.api(`/v1/sessions/${page.url().split("/")[5]}/log?limit=1000`);

const setHidden = (page: Page, hidden: boolean) =>
  page.evaluate(`Object.defineProperty(document, "hidden", { value: ${hidden}, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"))`);

inPage("signs in by link or by hand, and leaves no token in the address", async (page) => {
  await see(page, "What needs doing?");
  assert.ok(!page.url().includes(token));
  await button(page, "Sign out").click();
  await page.getByLabel("Token").fill("wrong");
  await button(page, "Sign in").click();
  await see(page, "did not accept");
  await page.getByLabel("Token").fill(token);
  await button(page, "Sign in").click();
  await see(page, "What needs doing?");
  await button(page, "Sign out").click();
  await page.getByLabel("Token").fill(`Console: ${site.url}/#token=${token}`);
  await button(page, "Sign in").click();
  await see(page, "What needs doing?");
});

inPage("places an order with approvals, an edit and an upload", async (page) => {
  await say(page, "Buy the Heron and review it");
  const approval = page.getByRole("region", { name: "Approval needed" });
  await button(page, "Exact request").click();
  await approval.getByText(/POST http.*\/cart\/items/).waitFor();
  await button(page, "Reasoning").click();
  await see(page, "The order comes from the cart");
  await button(page, "Edit").click();
  await button(page, "Edit as JSON").click();
  await page.getByLabel("Arguments").fill('{"body":{"variant_id":"heron-32"}');
  await button(page, "Approve as edited").click();
  await approval.getByRole("alert").waitFor();
  await page.getByLabel("Arguments").fill('{"body":{"variant_id":"heron-32"}}');
  await button(page, "Approve as edited").click();
  for (const summary of [/^Place/, /^Pay/]) {
    await approval.getByRole("heading", { name: summary }).waitFor();
    await button(page, "Approve").click();
  }
  await page.getByRole("region", { name: "Your input is needed" }).locator("input[type=file]").setInputFiles(photo);
  await button(page, "Submit").click();
  await approval.getByText("in heron").waitFor();
  await button(page, "Approve").click();
  await see(page, "is ordered and paid for");

  await page.getByRole("button", { name: /^ok Pay/ }).click();
  await see(page, '"heron-32"');
  await see(page, '"paid"');
  assert.match(await logOf(page), /"tool":"addReview","operation":"[^"]*","status":"ok","result":\{[^}]*photo/);
});

inPage("a reload in the middle of an answer loses nothing", async (page) => {
  await say(page, "Tell a story");
  await see(page, "世界 🙂 before");
  await page.getByLabel("Message", { exact: true }).fill("unsent words");
  await page.reload();
  await see(page, "世界 🙂 before");
  assert.equal(await page.getByLabel("Message", { exact: true }).inputValue(), "unsent words");
  await site.api("/test/continue", {});
  await page.locator('.reply[aria-busy="false"]').waitFor();
  assert.deepEqual(await page.locator(".reply").allInnerTexts(), ["Grüße, 世界 🙂 before and after."]);
});

inPage("a hidden tab gives up its stream, and the text is not doubled when it returns", async (page) => {
  await say(page, "Tell a story");
  await see(page, "before");
  await Promise.all([page.waitForEvent("requestfailed", (request) => request.url().includes("/events")), setHidden(page, true)]);
  await Promise.all([page.waitForResponse(/\/events\?after=[1-9]/), setHidden(page, false)]);
  await site.api(`/v1/sessions/${page.url().split("/")[5]}/events`, { name: "status.updated", text: "Still here" });
  await see(page, "Still here");
  assert.equal((await page.locator(".reply").innerText()).trim(), "Grüße, 世界 🙂 before");
  await site.api("/test/continue", {});
  await see(page, "and after.");
});

inPage("stops a run, shows a failure, and deletes the session", async (page) => {
  await say(page, "Tell a story");
  await see(page, "before");
  await button(page, "Stop").click();
  await see(page, "Stopped");
  await page.keyboard.press("Escape");
  await page.keyboard.press("n");
  await see(page, "What needs doing?");
  await say(page, "Fail, please");
  await see(page, "out of credit");
  await button(page, "Try again").waitFor();
  const address = page.url();
  page.once("dialog", (dialog) => void dialog.accept());
  await button(page, "Delete session").click();
  await see(page, "What needs doing?");
  await page.goto(address);
  await see(page, "No such session");
});

inPage("hostile text stays inert, and artifacts only download", async (page) => {
  await say(page, "Quote <b>this</b>");
  await see(page, "That was all.");
  for (const name of [/listProducts/, /^page\.html/]) await page.getByRole("button", { name }).click();
  await page.locator(".file pre").getByText("<script>").waitFor();
  await page.getByAltText("drawing.svg").waitFor();
  await see(page, "Quote <b>this</b>");
  assert.equal(await page.locator(".reply strong").innerText(), "bold");
  assert.equal(await page.locator('main :is(script, iframe, [onerror], img:not([src^="data:"]))').count(), 0);
  assert.deepEqual(await page.locator(".reply a").evaluateAll((links) => links.map((a) => a.getAttribute("href"))), [
    "http://localhost/test/loaded",
  ]);

  assert.match(await download(button(page, "Download page.html").first()), /^<img/);
  await page.getByRole("link", { name: "Timeline" }).click();
  await page.getByRole("option", { name: /llm.message.*<img/ }).click();
  assert.equal(await page.evaluate("window.hacked"), undefined);
});

inPage("sends an attachment", async (page) => {
  await page.locator("input[type=file]").setInputFiles(photo);
  await button(page, "Remove desk.png").waitFor();
  await say(page, "Look at this");
  await page.getByAltText("desk.png").waitFor();
  await see(page, "You said:");
});

inPage("the inbox answers other sessions, keeps long numbers, and allows a tool for a session", async (page) => {
  await site.api("/v1/sessions/records/messages?wait=true", { text: "Archive it" });
  await page.getByRole("link", { name: /Inbox/ }).click();
  const entry = page.locator(".waiting-session", { hasText: "9007199254740993" });
  await entry.getByRole("button", { name: "Deny" }).click();
  await page.getByLabel("Reason").fill("Not yet");
  await button(page, "Deny the call").click();
  await entry.waitFor({ state: "detached" });

  await page.getByRole("link", { name: /Archive it/ }).click();
  await see(page, "That is settled.");
  await say(page, "Archive it now");
  await button(page, "Edit").click();
  await page.getByLabel("Allow for this session").check();
  await button(page, "Approve as edited").click();
  await page.getByText("That is settled.").nth(1).waitFor();
  await say(page, "Archive it again");
  await page.getByText("That is settled.").nth(2).waitFor();
  const log = await logOf(page);
  assert.match(log, /Not yet/);
  assert.equal(log.match(/"result":"archived 9007199254740993"/g)?.length, 2);
});

inPage("shows a team, a plan, a skill, sources and an artifact, across a restart", async (page) => {
  await say(page, "Find a laptop for video editing");
  await page.getByRole("region", { name: "Approval needed" }).getByText("buyer").waitFor();
  const done = page.getByRole("region", { name: "Plan" }).getByRole("img", { name: "done" });
  assert.equal(await done.count(), 2);
  await site.restart();
  await button(page, "Approve").click();
  await see(page, "the comparison is in the report");
  assert.equal(await done.count(), 4);

  await page.reload();
  await page.getByRole("region", { name: "Sub-agents" }).getByText("pricing").waitFor();
  await page.getByRole("region", { name: "Skills" }).getByText("buying-guide").waitFor();
  await page.getByRole("list", { name: "Sources" }).getByText("guides/laptops.md").waitFor();
  await page.getByRole("button", { name: /pricing/ }).click();
  await see(page, "There are four");
  await page.getByRole("button", { name: /^report\.md/ }).click();
  await page.getByRole("heading", { name: "Laptops for video" }).waitFor();

  await page.getByRole("link", { name: "Timeline" }).click();
  await see(page, /% cached/);
  await page.getByLabel("Filter events").fill("tools.selected");
  await page.getByRole("listbox").press("ArrowDown");
  await page.getByRole("complementary", { name: "Event" }).getByText('"reason"').waitFor();
});

inPage("a click or a form in a component comes back as an event", async (page) => {
  await say(page, "Show the headphones");
  await see(page, "Take your pick.");
  await page.getByRole("cell", { name: "Seeds" }).waitFor();
  await button(page, "Sand").click();
  await see(page, "You said: Sand");
  await page.getByLabel("city").fill("Oslo");
  await page.getByLabel("floor").fill("3");
  await button(page, "Submit").click();
  await page.locator(".reply").getByText("Oslo").waitFor();
  assert.match(await logOf(page), /"name":"message.json".*"human":true.*"value":\{"city":"Oslo","floor":3\}/);
});

/** A session that waits for its first approval. */
const waiting = (session: string, text: string) => site.api(`/v1/sessions/${session}/messages?wait=true`, { text });

const countOf = async (session: string, names: string) =>
  (JSON.parse(await site.api(`/v1/sessions/${session}/log?names=${names}`)) as { events: unknown[] }).events.length;

/** The middle of a button, once it takes a press. */
async function aimAt(target: Locator) {
  await target.click({ trial: true });
  const box = await target.boundingBox();
  assert.ok(box);
  return [box.x + box.width / 2, box.y + box.height / 2] as const;
}

/** Has the page report each POST that it makes. */
function postsOf(page: Page) {
  const posts: string[] = [];
  page.on("request", (request) => request.method() === "POST" && posts.push(request.postData() ?? ""));
  return posts;
}

/** Repeats a press for longer than a new card takes to become ready. */
async function keepOn(page: Page, press: (nth: number) => Promise<void>) {
  for (let nth = 1, end = Date.now() + 1200; Date.now() < end; nth++) {
    await press(nth);
    await page.waitForTimeout(60);
  }
}

const gestures: Record<string, (page: Page, name: string) => Promise<void>> = {
  "a run of clicks": async (page, name) => {
    await page.mouse.move(...(await aimAt(button(page, name))));
    await keepOn(page, async (clickCount) => {
      await page.mouse.down({ clickCount });
      await page.mouse.up({ clickCount });
    });
  },
  "a run of taps": async (page, name) => {
    const spot = await aimAt(button(page, name));
    await keepOn(page, () => page.touchscreen.tap(...spot));
  },
  "a held key": async (page, name) => {
    await aimAt(button(page, name));
    await keepOn(page, async () => {
      // As if the focus had followed to whatever took the button's place.
      await page.evaluate((name) => {
        const buttons = [...document.querySelectorAll("button")];
        buttons.find((b) => b.textContent === name)?.focus();
      }, name);
      await page.keyboard.down("Enter");
    });
    await page.keyboard.up("Enter");
  },
};

for (const [gesture, press] of Object.entries(gestures)) {
  if (inFirefox && gesture === "a run of taps") continue; // Playwright cannot tap there
  inPage(
    `${gesture} answers one request, and sends one option or form`,
    async (page) => {
      const posts = postsOf(page);
      const session = gesture.replaceAll(" ", "-");
      await waiting(session, "Pay three");
      await page.goto(`${site.url}/#/s/${session}`);
      await press(page, "Approve");
      await page.getByRole("region", { name: "Approval needed" }).getByText("2", { exact: true }).first().waitFor();
      assert.equal(posts.length, 1);
      await button(page, "Deny").click();
      await press(page, "Deny the call");
      await page.getByRole("region", { name: "Approval needed" }).getByText("3", { exact: true }).first().waitFor();
      assert.equal(await countOf(session, "request.answered"), 4); // each for its row and its set

      await waiting(`${session}-parts`, "Show the headphones");
      await page.goto(`${site.url}/#/s/${session}-parts`);
      await page.getByLabel("city").fill("Oslo");
      await page.getByLabel("floor").fill("3");
      await press(page, "Submit");
      await press(page, "Sand");
      await see(page, "You said: Sand");
      assert.equal(posts.length, 4);
    },
    { hasTouch: true },
  );
}

inPage("a click does not answer a card that has just slid under the pointer", async (page) => {
  const posts = postsOf(page);
  for (const session of ["older", "newer"]) await waiting(session, "Archive one of two");
  await page.getByRole("link", { name: /Inbox/ }).click();
  const entry = (session: string) => page.locator(`.waiting-session:has(a[href="#/s/${session}"])`);
  const approve = (session: string) => entry(session).getByRole("button", { name: "Approve" });
  const spot = await aimAt(approve("newer"));
  await site.answer("newer", { decision: "deny" });
  await page.waitForFunction(() => !document.querySelector('.waiting-session a[href="#/s/newer"]'));
  await page.mouse.click(...spot);
  assert.deepEqual(await aimAt(approve("older")), spot);
  assert.deepEqual(posts, []);
  await page.mouse.click(...spot);
  await entry("older").waitFor({ state: "detached" });
});

inPage("a press that began on one card does not answer the card that replaces it", async (page) => {
  const posts = postsOf(page);
  await waiting("replaced", "Pay three");
  await page.goto(`${site.url}/#/s/replaced`);
  await page.getByLabel("Allow for this session").check();
  await page.mouse.move(...(await aimAt(button(page, "Approve"))));
  await page.mouse.down();
  await site.api("/test/move", {});
  await site.answer("replaced", { decision: "approve" });
  await see(page, "Asked again:");
  await see(page, /To Bank at https:..bank[1-9].example as ada/);
  await page.locator('.answers[aria-disabled="false"]').waitFor();
  await page.mouse.up();
  assert.equal(await page.getByLabel("Allow for this session").isChecked(), false);
  assert.deepEqual(posts, []);
});

inPage("a denial that lost to an approval in another tab says so", async (page) => {
  await waiting("contested", "Pay three");
  await page.goto(`${site.url}/#/s/contested`);
  await page.route("**/answers", async (route) => {
    await site.answer("contested", { decision: "approve" });
    await route.continue();
  });
  await button(page, "Deny").click();
  await button(page, "Deny the call").click();
  await see(page, /Your denial of Transfer money did not count.*approve, by operator/);
  await button(page, "Dismiss").click();

  await button(page, "Deny").click();
  await page.getByLabel("Reason").fill("Too m");
  await site.answer("contested", { decision: "approve" });
  await see(page, "You did not deny Transfer money");
});

inPage("an invalid edit comes back in the form, and must be changed", async (page) => {
  await say(page, "Pay three");
  await button(page, "Edit").click();
  await page.getByLabel("amount").fill("lots");
  await button(page, "Approve as edited").click();
  await page.getByRole("alert").getByText("amount").waitFor();
  assert.match(await page.getByLabel("amount").inputValue(), /"lots"/);
  await button(page, "Approve as edited").click();
  await page.getByRole("alert").nth(1).waitFor();
  await page.getByLabel("amount").fill("7");
  await button(page, "Approve as edited").click();
  await button(page, "Approve").waitFor();
  assert.match(await logOf(page), /"status":"ok","result":7/);
});

inPage("shows what is allowed for the session, withdraws it, and offers it only where it would count", async (page) => {
  await say(page, "Pay three");
  await page.getByLabel("Allow for this session").check();
  await button(page, "Approve").click();
  await see(page, "All are settled.");
  const allowed = page.getByRole("region", { name: "Allowed without asking" });
  await allowed.getByText(/To Bank at .* as ada/).waitFor();
  await button(page, "Withdraw transfer").click();
  await allowed.waitFor({ state: "detached" });
  await see(page, "transfer needs approval again");
  await say(page, "Pay three");
  await button(page, "Approve").waitFor();

  await say(page, "Close my account");
  await page.getByRole("region", { name: "Approval needed" }).getByText("Close the account").waitFor();
  assert.equal(await page.getByLabel("Allow for this session").count(), 0);
});

inPage("a tab that returns to a deleted session does not show its successor", async (page) => {
  await waiting("reused", "First words");
  await page.goto(`${site.url}/#/s/reused`);
  await see(page, "You said: First words");
  await setHidden(page, true);
  await fetch(`${site.url}/v1/sessions/reused`, { method: "DELETE", headers: { Authorization: `Bearer ${token}` } });
  for (const text of ["Second words", "Third words"]) await waiting("reused", text);
  await setHidden(page, false);
  await see(page, "No such session");
});

inPage("the explorer ranks tools and the overview counts runs", async (page) => {
  await site.api("/v1/sessions/counted/messages?wait=true", { text: "What is in my cart?" });
  await page.getByRole("link", { name: "Tools" }).click();
  await page.getByLabel("Request").fill("cancel my order");
  await page.getByRole("region", { name: "Ranking" }).getByText("cancelOrder").first().waitFor();
  await page.getByRole("region", { name: "Offer" }).getByText("cancelOrder").waitFor();
  await page.getByRole("link", { name: "Overview" }).click();
  await page.getByRole("region", { name: "Most-used tools" }).waitFor();
  await page.getByRole("img", { name: "Latency" }).waitFor();
});

inPage(
  "fits a phone",
  async (page) => {
    await say(page, "Show the headphones");
    await see(page, "Take your pick.");
    const overflows = () => page.locator("html, .scroll").evaluateAll((all) => all.some((e) => e.scrollWidth > e.clientWidth));
    assert.equal(await overflows(), false);
    await button(page, "Menu").click();
    await page.getByRole("link", { name: "Overview" }).click();
    await page.getByRole("img", { name: "Latency" }).waitFor();
    assert.equal(await overflows(), false);
  },
  { viewport: { width: 360, height: 740 }, hasTouch: true },
);

inPage("opens a session of 10,000 events and builds only what is near", async (page) => {
  await site.api("/test/long", {});
  await page.goto(`${site.url}/#/s/long`);
  await see(page, "Show earlier");
  await page.getByRole("link", { name: "Timeline" }).click();
  await page.getByRole("listbox").press("End");
  await page.getByRole("option", { name: /^100\d\d agent.stopped/, selected: true }).waitFor();
  assert.ok((await page.getByRole("option").count()) < 100);

  // What a filter finds is there at once, however far down the list was scrolled.
  await page.getByLabel("Filter events").fill("tools.initialized");
  await see(page, /^\d{1,3} events?$/);
  assert.notEqual(await page.getByRole("option").count(), 0);
});
