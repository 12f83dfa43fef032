// Another site, whose pages talk to the fixture server.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { extname } from "node:path";
import type { Browser, Page } from "playwright-core";

const types: Record<string, string> = { ".js": "text/javascript", ".css": "text/css" };

/** Serves whatever is put in its files, by path. */
export async function startHost() {
  const files = new Map<string, string | Buffer>();
  const headers: Record<string, string> = {};
  const server = createServer((request, response) => {
    const { pathname } = new URL(request.url ?? "", "http://localhost");
    response.writeHead(files.has(pathname) ? 200 : 404, { ...headers, "Content-Type": types[extname(pathname)] ?? "text/html" });
    response.end(files.get(pathname));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://localhost:${(server.address() as AddressInfo).port}`;
  return { url, files, headers, close: () => (server.closeAllConnections(), once(server.close(), "close")) };
}

/** Runs a test in a fresh page, which reaches only these origins. A script error or a policy violation fails it. */
export async function visiting(browser: Browser, origins: string[], body: (page: Page) => Promise<void>) {
  const context = await browser.newContext({ viewport: { width: 1000, height: 760 } });
  const faults: string[] = [];
  context.setDefaultTimeout(20_000);
  context.on("weberror", (failure) => faults.push(failure.error().message));
  context.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
  await context.route(
    (url) => !origins.includes(url.origin),
    (route) => (faults.push(`requested ${route.request().url()}`), route.abort()),
  );
  try {
    await body(await context.newPage());
    assert.deepEqual(faults, []);
  } finally {
    await context.close();
  }
}
