// A real CopilotKit app, with a tool of its own and an approval. It needs "npm ci --prefix interop/copilotkit".
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { build } from "esbuild";
import { startHost, visiting } from "./host";
import { button, startBrowser, startSite, token } from "./site";

const host = await startHost();
process.env.FIXTURE_ORIGIN = host.url;
const site = await startSite();
const browser = await startBrowser();
after(() => Promise.all([browser.close(), site.close(), host.close()]));

const app = "../interop/copilotkit";
const { outputFiles } = await build({
  entryPoints: [`${app}/app.jsx`],
  bundle: true,
  write: false,
  format: "esm",
  jsx: "automatic",
  define: { "process.env.NODE_ENV": '"production"' },
  loader: { ".css": "empty" },
  // These are loaded only to draw diagrams and code, and are most of the size.
  external: ["mermaid", "@shikijs/langs/*", "@shikijs/themes/*", "maplibre-gl"],
});
host.files.set("/app.js", outputFiles[0]?.text ?? "");
host.files.set("/app.css", readFileSync(`${app}/node_modules/@copilotkit/react-core/dist/v2/index.css`));
host.files.set(
  "/",
  '<!doctype html><link rel="stylesheet" href="app.css"><div id="app"></div><script type="module" src="app.js"></script>',
);

const sessions = async () => (JSON.parse(await site.api("/v1/sessions")) as { sessions: { id: string }[] }).sessions;

test("CopilotKit runs a front-end tool, approves a write, and shares context and state", () =>
  visiting(browser, [host.url, site.url], async (page) => {
    const see = (text: string | RegExp) => page.getByText(text).first().waitFor();
    async function say(text: string) {
      await page.getByRole("textbox").fill(text);
      await page.getByTestId("copilot-send-button").click();
    }
    await page.goto(`${host.url}/?${new URLSearchParams({ server: site.url, token })}`);
    await say("Point at the best laptop");
    await page.getByRole("region", { name: "Approval" }).getByText("heron-16").waitFor();
    assert.equal(await page.getByLabel("Marked").innerText(), "heron-16");
    await button(page, "Approve").click();
    await see("it is in your cart");
    const log = await site.api(`/v1/sessions/${(await sessions())[0]?.id}/log`);
    assert.match(log, /"tool":"highlight","status":"ok","result":\{"shelf":"top"\}/);
    assert.equal(log.match(/"tool":"addToCart","operation":"[^"]+","status":"ok"/g)?.length, 1);

    await button(page, "Wrap it").click();
    await say("Fill in the note");
    await see("The note is filled in.");
    assert.equal(await page.getByLabel("State").innerText(), '{"gift":{"wrap":true,"note":"Happy birthday"}}');
    assert.match(await site.api(`/v1/sessions/${(await sessions())[0]?.id}/log`), /The marked products: \[\\"heron-16\\"\]/);
    assert.equal(await page.getByLabel("Marked").innerText(), "heron-16");
    assert.equal((await sessions()).length, 1);
  }));
