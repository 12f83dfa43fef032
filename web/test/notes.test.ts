import assert from "node:assert/strict";
import { after, test } from "node:test";
import { button, say, see, startBrowser, startSite, token } from "./site";

const site = await startSite("./test/notes");
const browser = await startBrowser();
after(() => Promise.all([browser.close(), site.close()]));

test("a person approves a note, then corrects, adds and deletes notes", async () => {
  const page = await browser.newPage();
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => void dialog.accept());
  const laterSession = (id: string) => site.api(`/v1/sessions/${id}/messages?wait=true`, { text: "Hello" });
  async function lookElsewhere() {
    await page.getByRole("link", { name: "New chat" }).click();
    await see(page, "What needs doing?");
    await page.goBack();
  }

  await page.goto(`${site.url}/#token=${token}`);
  await say(page, "Remember: Likes <b>green</b> tea");
  await page.getByRole("button", { name: /^Approve/ }).click();
  await see(page, "I read");

  await page.getByLabel("Views").getByText("Notes").click();
  await see(page, "1 of at most 200");
  await see(page, "Likes <b>green</b> tea");
  await button(page, "Edit").click();
  await page.getByLabel("Note", { exact: true }).fill("x".repeat(501));
  await button(page, "Save").click();
  await see(page, "shorten it");
  await page.getByLabel("Note", { exact: true }).fill("Likes coffee");
  await lookElsewhere();
  await button(page, "Save").click();
  await page.locator("li p", { hasText: "Likes coffee" }).waitFor();
  assert.match(await laterSession("second"), /Likes coffee/);

  await button(page, "Add a note").click();
  await page.getByLabel("Note", { exact: true }).fill("Has a cat");
  await lookElsewhere();
  await button(page, "Save").click();
  await see(page, "2 of at most 200");
  await page.getByRole("listitem").filter({ hasText: "coffee" }).getByLabel("Delete").click();
  await see(page, "1 of at most 200");
  const read = await laterSession("third");
  assert.match(read, /Has a cat/);
  assert.doesNotMatch(read, /coffee/);
  assert.deepEqual(faults, []);
});
