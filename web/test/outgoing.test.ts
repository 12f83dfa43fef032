import assert from "node:assert/strict";
import { after, test } from "node:test";
import { button, see, startBrowser, startSite, token } from "./site";

const site = await startSite("./test/outgoing");
const browser = await startBrowser();
after(() => Promise.all([browser.close(), site.close()]));

test("shows a backlog and its drops, and resumes and removes a subscription", async () => {
  const page = await browser.newPage();
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => void dialog.accept());
  await site.api("/v1/sessions/kept/messages?wait=true", { text: "Pay" });
  await page.goto(`${site.url}/#token=${token}`);
  await page.getByLabel("Views").getByText("Outgoing").click();
  await see(page, "<b>a/b</b>");
  await see(page, "the receiver wants no more notices");

  await site.api("/v1/sessions/erased/messages?wait=true", { text: "Pay" });
  await fetch(`${site.url}/v1/sessions/erased`, { method: "DELETE", headers: { Authorization: `Bearer ${token}` } });
  await see(page, "1 pending · 0 delivered · 1 dropped");
  await see(page, "deleted or pruned");
  await button(page, "Resume").click();
  await see(page, "0 pending · 1 delivered · 1 dropped");
  await button(page, "Remove").click();
  await see(page, "No subscriptions");
  assert.deepEqual(faults, []);
});

test("a notice's link leads through signing in to its request", async () => {
  const outcome = await site.api("/v1/sessions/linked/messages?wait=true", { text: "Pay" });
  const page = await browser.newPage();
  await page.goto(`${site.url}/#/s/linked/request/${/set_[a-z2-7]{16}/.exec(outcome)?.[0]}`);
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await page.getByLabel("Approval needed").waitFor();
  assert.equal(await page.getByText("no longer waits").count(), 0);

  await page.goto(`${site.url}/#/s/linked/request/set_earlier`);
  await see(page, "no longer waits");
});
