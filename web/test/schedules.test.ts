import assert from "node:assert/strict";
import { after, test } from "node:test";
import { button, say, see, startBrowser, startSite, token } from "./site";

const site = await startSite("./test/schedules");
const browser = await startBrowser();
after(() => Promise.all([browser.close(), site.close()]));

test("a schedule is made in chat, and listed with the others' runs, paused and deleted", async () => {
  const page = await browser.newPage({ timezoneId: "Europe/Berlin", locale: "en-GB" });
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => void dialog.accept());
  const card = (name: string) => page.getByRole("region", { name, exact: true });
  const open = () => page.getByLabel("Views").getByText("Schedules").click();

  await page.goto(`${site.url}/#token=${token}`);
  await say(page, "Every Monday at nine, summarise the new issues");
  await see(page, "at 09:00 on Monday (Europe/Berlin)");
  await button(page, "Approve").click();
  await see(page, "It is set up.");

  await open();
  await card("digest").getByText("Summarise the <b>new</b> issues.").waitFor();
  assert.match(await card("digest").locator("time").innerText(), /^Mon.* 09:00/);
  await card("labels").getByText("line 3: no such label").first().waitFor();
  await card("rent").getByText("the last run was waiting for a person").waitFor();

  await card("labels").getByRole("button", { name: "Pause" }).click();
  await card("labels").getByText("Paused").waitFor();
  await card("labels").getByRole("button", { name: "Resume" }).click();
  await card("labels").getByText("Paused").waitFor({ state: "detached" });
  await card("digest").getByRole("button", { name: "Delete" }).click();
  await card("digest").waitFor({ state: "detached" });
  assert.equal(await page.getByRole("button", { name: "Delete" }).count(), 0);

  await card("rent").getByRole("link").click();
  await button(page, "Approve").waitFor();
  await button(page, "Approve").click();
  await open();
  await card("rent").getByText("done").waitFor();
  assert.deepEqual(faults, []);
});
