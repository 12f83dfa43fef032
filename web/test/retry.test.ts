// Seeing why a run went wrong, trying it again, and losing nothing on the way.
import assert from "node:assert/strict";
import { after } from "node:test";
import type { Page } from "playwright-core";
import { button, download, pagesOf, photo, say, see, startBrowser, startSite } from "./site";

const [site, browser] = await Promise.all([startSite(), startBrowser()]);
after(() => Promise.all([browser.close(), site.close()]));

const inPage = pagesOf(site, browser);

const idOf = (page: Page) => page.url().split("/")[5] ?? "";
const logOf = (page: Page) => site.api(`/v1/sessions/${idOf(page)}/log?limit=1000`);
const composer = (page: Page) => page.getByLabel("Message", { exact: true });
const receipt = (page: Page, text: string | RegExp) =>
  page.getByRole("note", { name: "Receipt" }).filter({ hasText: text }).waitFor();
const tab = (page: Page, name: string) => page.getByLabel("Session", { exact: true }).getByText(name).click();

/** Opens a session that has been sent some messages. */
async function begin(page: Page, id: string, ...texts: string[]) {
  for (const text of texts) await site.api(`/v1/sessions/${id}/messages?wait=true`, { text });
  await page.goto(`${site.url}/#/s/${id}`);
}

async function lookElsewhere(page: Page) {
  const address = page.url();
  await page.getByLabel("Views").getByText("Tools").click();
  await page.getByLabel("Request", { exact: true }).waitFor();
  await page.goto(address);
}

const saved = (page: Page, name: string) => download(button(page, name));

inPage("the timeline shows what a model was sent, and what is new in it", async (page) => {
  await begin(page, "sent", "First words", "Second words");
  await tab(page, "Timeline");
  const [requests, inspector] = [page.getByRole("option", { name: /llm\.requested/ }), page.getByLabel("Event", { exact: true })];
  await requests.first().click();
  await inspector.getByText("Serve the shop's customers.").waitFor();
  await requests.last().click();
  await inspector.locator("ins", { hasText: "Second words" }).waitFor();
  assert.doesNotMatch(await inspector.innerText(), /Serve the shop/);
  await button(page, "All that was sent").click();
  await inspector.getByText("Serve the shop's customers.").waitFor();
  const seq = await requests.last().locator(".seq").innerText();
  const { body } = JSON.parse(await site.api(`/v1/sessions/sent/requests/${seq}`)) as { body: string };
  assert.equal(await saved(page, "Download the exact bytes"), body);

  await button(page, "Try again from here").click();
  await see(page, "Nothing was changed after this point");
  await button(page, "Try again in a new session").click();
  await page.locator(".forked ~ .reply", { hasText: "You said: Second words" }).waitFor();
});

inPage("a fork has the edited message and another model, tells of later writes, and has no undo or always", async (page) => {
  await begin(page, "first", "Move house");
  await page.getByLabel("Allow for this session").check();
  await button(page, "Approve").click();
  await receipt(page, /^Changed: .*address/);
  await say(page, "Move house again");
  await page.getByRole("button", { name: /^Undo/ }).nth(1).waitFor();
  await button(page, "Withdraw addAddress").waitFor();
  assert.match(await saved(page, "Save as a benchmark scenario"), /text: Move house\n[^]*POST \/.*addresses[^]*Riverton/);

  await button(page, "Try again from here").last().click();
  await see(page, /stands.*Changed: .*address/);
  await page.getByLabel("Your message").fill("Move house once more");
  await page.getByLabel("Model").selectOption("understudy");
  await button(page, "Try again in a new session").click();
  await see(page, "to ask understudy");
  await button(page, "Deny").waitFor(); // it asks again
  await page
    .locator(".forked")
    .getByText(/Changed: .*address/)
    .waitFor();
  assert.deepEqual(await page.locator(".bubble").allInnerTexts(), ["Move house", "Move house once more"]);
  assert.match(await logOf(page), /"llm.requested"[^}]*"model":"understudy"/);
  assert.doesNotMatch(await site.api(`/v1/sessions/${idOf(page)}/changes`), /"undoable":[1-9]/);
  assert.equal(await page.getByRole("button", { name: /^(Undo|Withdraw)/ }).count(), 0);
});

inPage("the form for trying again learns of a write that is made while it is open", async (page) => {
  await begin(page, "meanwhile", "Move house");
  await button(page, "Try again from here").click();
  await see(page, "Nothing was changed after this point");
  await button(page, "Approve").click();
  await see(page, /stands.*Changed: .*address/);
  assert.equal(await page.getByText("Nothing was changed after this point").count(), 0);
});

inPage("a fork of a finished request waits for a message, and counts as no request", async (page) => {
  await begin(page, "finished", "Last words");
  await tab(page, "Timeline");
  await page.getByRole("option", { name: /agent\.stopped/ }).click();
  await button(page, "Try again from here").click();
  const resumes: string[] = [];
  page.on("request", (request) => request.url().endsWith("/resume") && resumes.push(request.url()));
  await button(page, "Try again in a new session").click();
  await see(page, "Forked here");
  assert.deepEqual(resumes, []);
});

inPage("a stopped answer is kept and marked, and a stopped write may have happened", async (page) => {
  await say(page, "Tell a story");
  await see(page, "before");
  await button(page, "Stop").click();
  await receipt(page, "Nothing was changed.");
  await page.reload();
  await page.locator(".reply", { hasText: /世界 🙂 before[^]*stopped before it was finished/ }).waitFor();

  await say(page, "Ship it");
  await button(page, "Approve").click();
  await page.locator('.outcome[aria-busy="true"]').waitFor();
  await button(page, "Stop").click();
  await see(page, "may still happen");
  await receipt(page, /May or may not have happened: Ship the parcel.*Check before/);
});

inPage("a silent model shows each failed attempt and the time", async (page) => {
  await say(page, "Hesitate");
  await see(page, "Attempt 2 failed: the provider is overloaded");
  await see(page, "attempt 3");
  await page.evaluate("Date.now = ((now) => () => now() + 125_000)(Date.now)");
  await page
    .getByRole("timer")
    .getByText(/^2 min \d+ s$/)
    .waitFor();
  await site.api("/test/continue", {});
  await see(page, "Here I am.");
});

inPage("a form has plain labels and ranges, comes back filled when refused, and hands the keys on", async (page) => {
  await begin(page, "form", "Deliver it");
  const [zip, floor, fast] = [
    page.getByLabel("Zip code at most 8 characters"),
    page.getByLabel("Floor 0 to 40"),
    page.getByLabel("fast"),
  ];
  const values = async () => [await zip.inputValue(), await floor.inputValue(), await fast.isChecked()];
  await zip.fill("4711");
  await floor.fill("41");
  await fast.check();
  await lookElsewhere(page);
  await button(page, "Submit").click();
  await see(page, "does not fit");
  assert.deepEqual(await values(), ["4711", "41", true]);

  await floor.fill("4");
  await button(page, "Submit").click();
  await see(page, "getProduct"); // which fails, so that the model asks again
  await page.reload();
  assert.deepEqual(await values(), ["4711", "4", true]);

  await button(page, "Submit").click();
  await see(page, "That is settled.");
  await page.keyboard.type("not so fast");
  assert.equal(await composer(page).inputValue(), "not so fast");
});

inPage("a form that is refused in the inbox comes back filled too", async (page) => {
  await begin(page, "form-in-inbox", "Deliver it");
  await page.getByLabel("Views").getByText("Inbox").click();
  const entry = page.locator('.waiting-session:has(a[href="#/s/form-in-inbox"])');
  const first = await entry.locator("[data-request]").getAttribute("data-request");
  await entry.getByLabel("Zip code").fill("4711");
  await entry.getByLabel("Floor").fill("4");
  await entry.getByLabel("fast").check();
  await entry.getByRole("button", { name: "Submit" }).click();
  const again = entry.locator(`[data-request]:not([data-request="${first}"])`);
  assert.equal(await again.getByLabel("Zip code").inputValue(), "4711");
});

inPage("a review goes on without its optional photo, and typing after Approve reaches the composer", async (page) => {
  await begin(page, "review", "Buy the Heron and review it");
  for (let i = 0; i < 3; i++) await site.answer("review", { decision: "approve" });
  const picker = page.getByLabel(/^Photo optional/);
  await picker.setInputFiles(photo);
  assert.doesNotMatch(await page.locator(".request").innerText(), /body\./);
  await lookElsewhere(page);
  assert.match(await picker.inputValue(), /desk\.png$/);
  await button(page, "Go on without").click();
  await button(page, "Approve").click();
  await receipt(page, /^Changed: .*review/i);
  assert.match(await logOf(page), /"tool":"addReview","operation":"[^"]*","status":"ok"/);
  assert.doesNotMatch(await logOf(page), /desk\.png/);
  await page.keyboard.type("many thanks");
  assert.equal(await composer(page).inputValue(), "many thanks");
});

inPage("typing after Send, Stop, Try again or an option reaches the composer", async (page) => {
  async function typeOn() {
    await page.keyboard.type("no, not so");
    assert.deepEqual([idOf(page), await composer(page).inputValue()], ["keys", "no, not so"]);
    await composer(page).clear();
  }
  await begin(page, "keys", "Fail, please");
  await button(page, "Try again").click();
  await page.getByText("out of credit").nth(1).waitFor();
  await typeOn();
  await composer(page).fill("Tell a story");
  await button(page, "Send").click();
  await see(page, "世界");
  await typeOn();
  await button(page, "Stop").click();
  await see(page, "stopped before it was finished");
  await typeOn();
  await say(page, "Show the headphones");
  await see(page, "Take your pick.");
  await button(page, "Sand").click();
  await see(page, "You said: Sand");
  await typeOn();
});

inPage("edits, unticked rows and attachments outlive a visit to another view", async (page) => {
  await begin(page, "kept", "Stock up");
  await page.getByRole("checkbox", { name: /^Change 2/ }).uncheck();
  await button(page, "Edit change 1").click();
  await page.getByLabel("Variant id").fill("heron-64");
  await page.locator(".composer input[type=file]").setInputFiles(photo);
  await lookElsewhere(page);
  await button(page, "Remove desk.png").waitFor();
  await button(page, "Save the edit").click();
  await lookElsewhere(page);
  await button(page, "Approve 1 of 2").click();
  await receipt(page, "Not sent: 1.");
  assert.match(await logOf(page), /"action.started"[^}]*heron-64/);
});

inPage("unsent words are for their writer alone, and go with a sign-out", async (page) => {
  const about = JSON.parse(await site.api("/v1/about")) as object;
  await composer(page).fill("my salary is");
  await page.route("**/v1/about", (route) => route.fulfill({ json: { ...about, caller: { id: "grace", name: "grace" } } }));
  await page.reload();
  assert.equal(await composer(page).inputValue(), "");
  await page.unroute("**/v1/about");
  await page.reload();
  assert.equal(await composer(page).inputValue(), "my salary is");
  await button(page, "Sign out").click();
  await button(page, "Sign in").waitFor();
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify(sessionStorage)), /salary/);
});

inPage("a file that is attached during an upload waits for the next message", async (page) => {
  // Holds the upload back until the test lets it go.
  await page.evaluate(`fetch = ((real, held) => (url, init) => url.endsWith("/files") ? held.then(() => real(url, init)) : real(url, init))(
    fetch, new Promise((resolve) => (window.release = resolve)))`);
  const picker = page.locator(".composer input[type=file]");
  await picker.setInputFiles(photo);
  await say(page, "Look at this");
  await picker.setInputFiles({ ...photo, name: "later.png" });
  await page.evaluate("release()");
  await see(page, "You said:");
  assert.deepEqual(
    await page
      .locator(".composer .chip")
      .allInnerTexts()
      .then((names) => names.map((name) => name.trim())),
    ["later.png"],
  );
  assert.doesNotMatch(await logOf(page), /later\.png/);
});

inPage("Markdown breaks lines and decodes characters, and a sub-agent's table stays in view", async (page) => {
  await begin(page, "text", "one<br>5 &euro; &#x1F642; &yuml; &omega; &lt;b&gt; &nope; `&euro;<br>`", "Have a table made");
  await see(page, "That is settled.");
  assert.equal(await page.locator(".reply").first().innerText(), "You said: one\n5 € 🙂 ÿ ω <b> &nope; &euro;<br>");
  await page.getByRole("cell", { name: "Hush" }).waitFor();
});

inPage("Markdown goes on after a <br> that has a line to itself", async (page) => {
  await begin(page, "gap", "Prices\n\n<br>\n**Total** 5 &euro;");
  await see(page, "Total");
  assert.match(await page.locator(".reply").innerText(), /\sTotal 5 €$/);
});

inPage("finds a session beyond those that are listed, and heads it with its title", async (page) => {
  await site.api("/v1/sessions/ancient/messages?wait=true", { text: "Where is the Walnut desk?" });
  await site.api("/test/many", {});
  await page.reload();
  await button(page, "Older sessions").waitFor();
  const found = page.getByRole("navigation", { name: "Sessions" }).getByRole("link");
  assert.equal(await found.filter({ hasText: "Walnut" }).count(), 0);
  await page.getByLabel("Search sessions").fill("desk walnut");
  await found.filter({ hasText: "Walnut" }).click();
  await page.getByRole("heading", { name: "Where is the Walnut desk?" }).waitFor();
  assert.equal(await found.count(), 1);
  await page.getByLabel("Search sessions").fill("mahogany"); // too long for a random id to spell
  await page.getByText("No title or id has these words.").waitFor();
});

inPage("a session that is slow to open leaves the cursor in the search", async (page) => {
  await site.api("/v1/sessions/slow/messages?wait=true", { text: "Hello" });
  const search = page.getByLabel("Search sessions");
  await page.route(
    "**/v1/sessions/slow/**",
    async (route) => {
      await search.focus();
      await route.continue();
    },
    { times: 1 },
  );
  await page.goto(`${site.url}/#/s/slow`);
  await see(page, "You said: Hello");
  await page.getByRole("heading", { name: "Hello" }).waitFor();
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done, 100)))); // effects follow a frame
  await page.keyboard.type("slow");
  assert.deepEqual([await search.inputValue(), await composer(page).inputValue()], ["slow", ""]);
});

inPage("a tab that was loaded while the server was away recovers by itself", async (page) => {
  await page.route("**/v1/about", (route) => route.abort());
  await page.reload();
  await see(page, "cannot be reached");
  await page.unroute("**/v1/about");
  await see(page, "What needs doing?");
});
