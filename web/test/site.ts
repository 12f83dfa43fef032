// Starts the fixture server and a browser: Chromium, or with BROWSER_UNDER_TEST=firefox, Firefox.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, delimiter, join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium, firefox, type Browser, type BrowserContextOptions, type Locator, type Page } from "playwright-core";

export const token = "test-token";

export async function startSite(fixture = "./test/fixture") {
  const folder = mkdtempSync(join(tmpdir(), "errand-console-"));
  // Go does not link a program again if the one in its place is up to date, and links faster without symbols.
  const program = join(".fixtures", basename(fixture));
  execFileSync("go", ["build", "-buildvcs=false", "-ldflags=-s -w", "-o", program, fixture], { stdio: "inherit" });

  async function launch(address: string) {
    const child = spawn(program, [folder, address], { stdio: ["pipe", "pipe", "inherit"] });
    const exited = once(child, "exit");
    const [line] = (await Promise.race([once(child.stdout, "data"), exited])) as unknown[];
    if (!Buffer.isBuffer(line)) throw new Error("the fixture did not start");
    return { url: line.toString().trim(), stop: () => (child.stdin.end(), exited) };
  }

  let server = await launch("127.0.0.1:0");
  const { url } = server;
  return {
    url,
    /** Makes a GET, or with a body a POST, and returns the reply's text. */
    async api(path: string, body?: unknown) {
      const response = await fetch(url + path, {
        method: body ? "POST" : "GET",
        body: JSON.stringify(body),
        headers: { Authorization: `Bearer ${token}` },
      });
      if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
      return response.text();
    },
    /** Answers the oldest request of a session, as somebody else would, and waits for the work to end. */
    async answer(session: string, body: object) {
      const { pending } = JSON.parse(await this.api(`/v1/sessions/${session}`)) as { pending: { request_id: string }[] };
      return this.api(`/v1/sessions/${session}/answers?wait=true`, { ...body, request_id: pending[0]?.request_id });
    },
    async restart() {
      await server.stop();
      server = await launch(new URL(url).host);
    },
    async close() {
      await server.stop();
      rmSync(folder, { recursive: true });
    },
  };
}

function onPath(...names: string[]): string {
  const places = (process.env.PATH ?? "").split(delimiter);
  const found = names.flatMap((name) => places.map((dir) => join(dir, name))).find(existsSync);
  if (!found) throw new Error(`these tests need ${names.join(" or ")} on PATH`);
  return found;
}

const downloadsPath = mkdtempSync(join(tmpdir(), "errand-downloads-"));
process.on("exit", () => rmSync(downloadsPath, { recursive: true, force: true }));

export const inFirefox = process.env.BROWSER_UNDER_TEST === "firefox";

export function startBrowser() {
  // This channel drives an ordinary Firefox, over WebDriver BiDi. From 1.65 on, Playwright needs a command that Firefox ESR 153 lacks.
  if (inFirefox)
    return firefox.launch({ channel: "moz-firefox", downloadsPath, executablePath: onPath("firefox-esr", "firefox") });
  // The shell is the same engine without the windows, and takes half the CPU.
  const executablePath = onPath("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome");
  return chromium.launch({ executablePath, downloadsPath, args: ["--disable-background-networking"] });
}

/** Firefox reports it as an error when a reload cancels a font's download. */
const cancelledFont = /^download failed \(font-family.* status=2152398850 /;

/** Gives the function that adds a test in a fresh, signed-in page. That fails on a script error, a policy violation or a stray request. */
export const pagesOf =
  (site: { url: string }, browser: Browser) =>
  (name: string, body: (page: Page) => Promise<void>, options?: BrowserContextOptions) => {
    test(name, async () => {
      const page = await browser.newPage(options);
      const faults: string[] = [];
      page.setDefaultTimeout(20_000);
      page.on("pageerror", (error) => cancelledFont.test(error.message) || faults.push(error.message));
      page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
      page.on("request", (request) => {
        const url = request.url();
        if (url.startsWith("http") && (!url.startsWith(site.url) || url.endsWith("/test/loaded")))
          faults.push(`requested ${url}`);
      });
      try {
        await page.goto(`${site.url}/#token=${token}`);
        await body(page);
        assert.deepEqual(faults, []);
      } finally {
        await page.close();
      }
    });
  };

export async function say(page: Page, text: string) {
  await page.getByLabel("Message", { exact: true }).fill(text);
  await page.keyboard.press("Enter");
}

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

/** Clicks, and returns the text of the file that is then saved. Playwright does not hear of Firefox's downloads. */
export async function download(from: Locator): Promise<string> {
  const before = new Set(readdirSync(downloadsPath));
  await from.click();
  for (let tries = 0; tries < 400; tries++) {
    await sleep(50);
    const name = readdirSync(downloadsPath).find((name) => !before.has(name) && !/^\.|\.(part|crdownload)$/.test(name));
    const text = name && readFileSync(join(downloadsPath, name), "utf8");
    if (text) return text;
  }
  throw new Error("nothing was downloaded");
}

export const see = (page: Page, text: string | RegExp) => page.locator("main").getByText(text).first().waitFor();

export const photo = {
  name: "desk.png",
  mimeType: "image/png",
  buffer: Buffer.from(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
    "base64",
  ),
};
