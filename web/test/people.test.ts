// Two people, on two nodes, with a real Gitea as their OpenID provider and as the API.
// Its tokens last ten seconds. The tests run in order, and each builds on those before.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "playwright-core";
import { button, say, see, startBrowser, startSite } from "./site";

const [site, browser] = await Promise.all([startSite("./test/people"), startBrowser()]);
after(() => Promise.all([browser.close(), site.close()]));

const faults: string[] = [];

let broken = false;
const step = (name: string, body: () => Promise<void>) =>
  void test(name, async () => {
    assert.ok(!broken, "an earlier step has failed");
    broken = true;
    await body();
    broken = false;
  });

async function newPage() {
  const page = await (await browser.newContext()).newPage();
  page.context().setDefaultTimeout(60_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
  return page;
}

const [ada, grace] = [await newPage(), await newPage()];
const both = (act: (page: Page, name: string) => Promise<unknown>) => Promise.all([act(ada, "ada"), act(grace, "grace")]);

const tokenOf = (page: Page) => page.evaluate(() => localStorage.getItem("errand.token"));
const statusWith = async (token: string | null) =>
  (await fetch(`${site.url}/v1/me`, { headers: { Authorization: `Bearer ${token}` } })).status;

/** Who opened each issue, by Gitea's own account. */
async function authors() {
  const issues = JSON.parse(await site.api("/test/issues")) as { title: string; user: { login: string } }[];
  return Object.fromEntries(issues.map((issue) => [issue.title, issue.user.login]));
}

const settled = (page: Page, name: string, times: number) =>
  page
    .getByText(`That is settled, ${name}.`)
    .nth(times - 1)
    .waitFor();

step("each person signs in at the provider, and comes back to where they were", async () => {
  await both(async (page, name) => {
    await page.goto(`${site.url}/#/inbox`);
    await button(page, "Sign in").click();
    await page.locator("#user_name").fill(name);
    await page.locator("#password").fill("a-long-password");
    await page.keyboard.press("Enter");
    await button(page, "Authorize Application").click();
    await see(page, "Nothing waits for you");
    await page.locator(".sidebar footer").getByText(name, { exact: true }).waitFor();
    assert.equal(page.url(), `${site.url}/#/inbox`);
  });
});

step("each one's write reaches Gitea under their own name", async () => {
  await both(async (page, name) => {
    await page.getByRole("link", { name: "New chat" }).click();
    await say(page, `Create an issue: first of ${name}`);
    const link = page.getByRole("region", { name: "Sign-in needed" }).getByRole("link", { name: "Sign in" });
    const [consent] = await Promise.all([page.context().waitForEvent("page"), link.click()]);
    await button(consent, "Authorize Application").click();
    await consent.getByText("You are signed in").waitFor();
    await consent.close();
    await button(page, "Approve").click();
    await settled(page, name, 1);
  });
  assert.deepEqual(await authors(), { "first of ada": "ada", "first of grace": "grace" });
  assert.equal(await grace.getByText("first of ada").count(), 0);
});

step("a person's timeline does not tell what the model was sent", async () => {
  await ada.getByRole("link", { name: "Timeline" }).click();
  const request = ada.getByRole("option", { name: /llm\.requested/ }).first();
  await request.click();
  await ada.getByLabel("Event", { exact: true }).getByText('"digest"').waitFor();
  assert.equal(await button(ada, "All that was sent").count(), 0);
  await ada.goBack();
});

step("that holds after a restart and every token's expiry, with no new sign-in", async () => {
  const old = await tokenOf(ada);
  await Promise.all([site.api("/test/restart", {}), sleep(11_000)]);
  assert.equal(await statusWith(old), 401);
  await both(async (page, name) => {
    await say(page, `Create an issue: second of ${name}`);
    await button(page, "Approve").click();
    await settled(page, name, 2);
  });
  const opened = await authors();
  assert.deepEqual([opened["second of ada"], opened["second of grace"]], ["ada", "grace"]);
});

step("a request that waits for a role is the approver's to answer, and is sent as the asker", async () => {
  await say(ada, "Create an issue: refund my order. My reason is private");
  await ada.getByRole("region", { name: "Waiting for an approver" }).getByText("the role “managers”").waitFor();
  assert.deepEqual(await ada.locator(".request .answers button").allTextContents(), ["Withdraw"]);
  await see(ada, "Waits for an approver");

  await grace.goto(`${site.url}/${new URL(ada.url()).hash}/request/set_any`); // as a notice links to it
  await see(grace, "ada asks");
  await see(grace, "refund my order");
  await see(grace, "as ada");
  assert.deepEqual(await grace.locator(".answers button").allTextContents(), ["Approve", "Deny"]);
  await button(grace, "Approve").click();
  await settled(ada, "ada", 3);
  await see(grace, "Approved by grace: done");
  assert.doesNotMatch(await grace.locator("body").innerText(), /private|first of ada|settled/);
  assert.equal((await authors())["refund my order"], "ada");
});

step("the asker approves their own part of a set, and withdraws the approver's", async () => {
  await say(ada, "Create an issue: third of ada. Create an issue: refund it all.");
  await button(ada, "Approve 1 of 2").click();
  await see(grace, "refund it all");
  assert.equal(await grace.getByText("third of ada").count(), 0);
  await button(ada, "Withdraw").click();
  await settled(ada, "ada", 4);
  await see(grace, "Nothing waits for you");
  const opened = await authors();
  assert.deepEqual([opened["third of ada"], opened["refund it all"]], ["ada", undefined]);
});

step("somebody else's sign-in link counts for nothing, and signing out leaves no token", async () => {
  await button(ada, "Sign out").click();
  await button(ada, "Sign in").waitFor();
  await ada.goto(`${site.url}/?code=theirs&state=theirs`);
  await see(ada, "did not begin in this tab");
  assert.equal(await tokenOf(ada), null);
  assert.deepEqual(faults, []);
});
