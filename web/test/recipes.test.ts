import assert from "node:assert/strict";
import { after } from "node:test";
import { button, pagesOf, say, see, startBrowser, startSite } from "./site";

const site = await startSite("./test/recipes");
const browser = await startBrowser();
after(() => Promise.all([browser.close(), site.close()]));

pagesOf(site, browser)("recipes are saved from a chat, run from a form and deleted", async (page) => {
  page.on("dialog", (dialog) => void dialog.accept());
  const card = (name: string) => page.getByRole("region", { name, exact: true });
  const open = () => page.getByLabel("Views").getByText("Recipes").click();
  async function lookElsewhere() {
    await page.getByRole("link", { name: "New chat" }).click();
    await see(page, "What needs doing?");
    await page.goBack();
  }

  await say(page, "Work out the answer");
  await see(page, "await tools.pay(input);");
  await button(page, "Approve").click();
  await see(page, "It is saved.");
  await card("Save as a recipe").getByLabel("Name").fill("answer");
  await lookElsewhere();
  await button(page, "Save as a recipe").click();
  await see(page, "Saved as answer.");

  await open();
  await card("old").getByText("Pay <b>late</b> fees.").waitFor();
  await card("old").getByText("Line 2: there is no tool payFees").waitFor();
  await card("answer").getByText("Work out the answer").waitFor();
  await card("rent").getByLabel("To", { exact: true }).fill("Ada");
  await card("rent").getByLabel("euros").fill("0");
  await lookElsewhere();
  await card("rent").getByRole("button", { name: "Run" }).click();
  await card("rent").getByText("the input does not fit rent: euros").waitFor();
  await card("old").getByRole("button", { name: "Code" }).click();
  await card("old").getByText("2 await tools.payFees();").waitFor();
  await card("rent").getByLabel("euros").fill("");
  await card("rent").getByRole("button", { name: "Run" }).click();
  await button(page, "Approve").click();
  await see(page, "sent 900");

  await open();
  await card("rent").getByRole("button", { name: "Delete" }).click();
  await card("rent").waitFor({ state: "detached" });
  assert.equal(await button(page, "Delete").count(), 0);
});
