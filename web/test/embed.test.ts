// The packed npm package and the binary's script, in plain pages on another origin.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test } from "node:test";
import type { Page } from "playwright-core";
import { startHost, visiting } from "./host";
import { button, say, startBrowser, startSite, token } from "./site";

const host = await startHost();
process.env.FIXTURE_ORIGIN = host.url;
const site = await startSite();
const browser = await startBrowser();
const app = mkdtempSync(join(tmpdir(), "errand-embed-"));
after(() => Promise.all([browser.close(), site.close(), host.close(), rm(app, { recursive: true })]));

const run = (program: string, ...args: string[]) => execFileSync(program, args, { cwd: app, encoding: "utf8" });
run("npm", "pack", "--silent", resolve("."));
writeFileSync(join(app, "package.json"), '{"type":"module"}');
run("npm", "install", "--offline", "--no-audit", "--no-fund", ...readdirSync(app).filter((name) => name.endsWith(".tgz")));
const dist = join(app, "node_modules/errand-chat/dist");
for (const name of readdirSync(dist).filter((name) => name.endsWith(".js")))
  host.files.set(`/lib/${name}`, readFileSync(join(dist, name)));

host.headers["Content-Security-Policy"] =
  `default-src 'self' ${site.url}; img-src data:; require-trusted-types-for 'script'; trusted-types 'none'`;
host.files.set("/token", token);
host.files.set(
  "/shop.css",
  `body { margin: 32px; display: grid; grid-template-columns: 1fr 420px; gap: 32px; font-family: serif; color: #222; background: #fdfaf3; accent-color: #b4410e }
   body.dark { color: #e6e9f5; background: #161a2e; accent-color: #9db4ff }
   button, p { outline: 3px solid red } errand-chat { height: 690px; border: 1px solid #8886; border-radius: 12px }`,
);
host.files.set(
  "/",
  `<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="shop.css">
   <main><h1>Laptops</h1><output></output></main><errand-chat server="${site.url}"></errand-chat>
   <script src="shop.js"></script><script type="module" src="lib/element.js"></script>`,
);
// It runs before the element is defined, as a page's script may.
host.files.set(
  "/shop.js",
  `const chat = document.querySelector("errand-chat");
   const show = (text) => document.querySelector("output").append(text + ";");
   chat.token = async () => (await fetch("/token")).text();
   chat.context = () => [{ description: "The heading", value: document.querySelector("h1").textContent }];
   chat.state = { gift: { wrap: true } };
   chat.tools = [
     { name: "highlight", parameters: { type: "object", properties: { product: { type: "string" } } },
       run: ({ product }) => (show(product), { shelf: "top" }) },
     { name: "leave", run: () => new Promise(() => { sessionStorage.left = Number(sessionStorage.left ?? 0) + 1; location.search = "left" }) },
   ];
   chat.addEventListener("errand-state", (e) => show(JSON.stringify(e.detail)));
   chat.addEventListener("errand-event", (e) => e.detail.name === "changes.ended" && show("changed"));
   addEventListener("keydown", (e) => e.key === "/" && show("shortcut"));`,
);
host.files.set(
  "/tag",
  `<!doctype html><script type="module" src="${site.url}/errand-chat.js"></script><errand-chat></errand-chat>`,
);

const inShop = (name: string, body: (page: Page) => Promise<void>) =>
  void test(name, () =>
    visiting(browser, [host.url, site.url], async (page) => {
      await page.goto(host.url);
      await body(page);
    }),
  );

const see = (page: Page, text: string | RegExp) => page.getByText(text).first().waitFor();
const shown = (page: Page) => page.locator("output").innerText();
const logOf = async (page: Page) =>
  site.api(`/v1/sessions/${await page.evaluate<string>("document.querySelector('errand-chat').sessionId")}/log`);

/** Keeps a picture if SCREENSHOTS names a folder. */
const picture = (page: Page, name: string) =>
  process.env.SCREENSHOTS && page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });

inShop("runs the page's tool, asks for approval, and gives the model the context and the state", async (page) => {
  await say(page, "Point at the best laptop");
  await button(page, "Approve").click();
  await see(page, "it is in your cart");
  await page.getByRole("note", { name: "Receipt" }).getByText("Changed: Add an item to the cart").waitFor();
  assert.equal(await shown(page), "heron-16;changed;");
  assert.match(await logOf(page), /"tool":"highlight","status":"ok","result":\{"shelf":"top"\}/);

  await say(page, "Fill in the note");
  await see(page, '{"gift":{"wrap":true,"note":"Happy birthday"}}');
  await page.evaluate("document.querySelector('h1').textContent = 'Phones'");
  await page.evaluate("document.querySelector('errand-chat').send('Where am I?')");
  await see(page, /You said: Where am I/);
  await see(page, /The heading: Phones\s+Its state: .*Happy birthday/);

  await page.getByLabel("Message", { exact: true }).press("/");
  assert.doesNotMatch(await shown(page), /shortcut/);
  await page.reload();
  await see(page, /You said: Where am I/);
  assert.equal(await shown(page), ""); // nothing runs or is announced again
  await button(page, "New chat").click();
  await see(page, "What needs doing?");
});

inShop("shows a change set, an undo and a form, in the page's theme", async (page) => {
  const look = (property: string) =>
    page.locator(".composer textarea").evaluate((box, name) => getComputedStyle(box).getPropertyValue(name), property);
  await say(page, "Move house");
  await button(page, "Approve").click();
  await page.getByRole("button", { name: /^Undo/ }).click();
  await page.getByRole("region", { name: "Approval needed" }).waitFor();
  await button(page, "Approve").click();
  await page.getByRole("button", { name: /^ok Undo/ }).waitFor();
  await say(page, "Thanks");
  await see(page, "You said:");
  await say(page, "Stock up");
  await button(page, "Approve all 2").hover();
  assert.deepEqual(
    [await look("font-family"), await look("color"), await look("color-scheme")],
    ["serif", "rgb(34, 34, 34)", "light"],
  );
  assert.equal(await button(page, "Approve all 2").evaluate((b) => getComputedStyle(b).backgroundColor), "rgb(180, 65, 14)");
  await picture(page, "light");
  await page.evaluate("document.body.className = 'dark'");
  await page.locator(".frame[style*='color-scheme: dark']").waitFor();
  await picture(page, "dark");

  await say(page, "Show me");
  await page.getByLabel("city").fill("Riverton");
  await page.getByLabel("floor").fill("3");
  await picture(page, "form");
  await page.locator("form.form button.primary").click();
  await see(page, /You said: .*Riverton/);
});

inShop("takes a stream up again with a fresh token, and text stays text", async (page) => {
  await say(page, "Tell me");
  await see(page, "世界");
  await page.reload();
  await see(page, "世界");
  await site.api("/test/continue", {});
  await see(page, /^Grüße, 世界 🙂 before and after\.$/);

  for (const next of ["a-new-token", token]) {
    host.files.set("/token", (process.env.FIXTURE_TOKEN = next));
    await site.restart();
    await say(page, `Hello with ${next}`);
    await see(page, `You said: Hello with ${next}`);
  }

  await say(page, "Quote it");
  await see(page, "That was all.");
  await see(page, "<script>window.hacked=1</script>");
  assert.equal(await page.evaluate("window.hacked"), undefined);
  assert.equal(await page.locator("errand-chat a[href^='javascript' i]").count(), 0);
});

inShop("a tool that leaves the page does not run again on the next", async (page) => {
  await say(page, "Leave");
  await see(page, "That is settled.");
  assert.equal(await page.evaluate("sessionStorage.left"), "1");
  assert.match(await logOf(page), /may have taken effect/);
});

test("the binary's script finds its server, and another site is kept out", async () => {
  const stranger = host.url.replace("localhost", "127.0.0.1");
  await visiting(browser, [host.url, stranger, site.url], async (page) => {
    await page.goto(`${host.url}/tag`);
    await see(page, "You are not signed in.");
    await page.evaluate(`document.querySelector("errand-chat").token = "${token}"`);
    await say(page, "Hello");
    await see(page, "You said: Hello");

    await page.goto(stranger);
    await see(page, "The server cannot be reached.");
  });
});

test("the client works in Node, and its types hold", () => {
  writeFileSync(
    join(app, "use.ts"),
    `import { Client, isPageCall, runPageCall, watch } from "errand-chat/client";
     import type { ErrandChat } from "errand-chat";
     export const listen = (chat: ErrandChat) => chat.addEventListener("errand-event", (e) => e.detail.session_id);
     const leave = { name: "leave", run: () => "left" };
     const client = new Client({ url: "${site.url}", token: "${token}", page: () => ({ tools: [leave] }) });
     // @ts-expect-error: the path needs its id
     export const wrong = () => client.get("/v1/sessions/{id}", {});
     const { after } = await client.send("node", { text: "Leave" });
     for await (const e of watch(client, "node", { after })) {
       if (isPageCall(e)) await runPageCall(client, e, leave);
       if (e.name === "llm.response" && e.text) console.log(e.text);
       if (e.name === "agent.stopped" && e.status === "done") break;
     }
     console.log((await client.get("/v1/sessions/{id}", { id: "node" })).usage.requests);`,
  );
  run("node", resolve("node_modules/typescript/bin/tsc"), "--strict", "--module", "nodenext", "--target", "es2023", "use.ts");
  assert.equal(run("node", "use.js"), "That is settled.\n2\n");
});
