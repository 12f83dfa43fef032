// Runs worker.mjs in workerd, Cloudflare's own runtime, on this machine.
//
//   node agent.mjs DOCUMENT.json
//
// It prints {} when it is ready. Then, for each line {"model", "api", "headers",
// "text"} on stdin, it plays one conversation and prints {"approvals", "error"}.
import { readFileSync } from "node:fs";
import process from "node:process";
import { createInterface } from "node:readline";

import { build } from "esbuild";
import { Miniflare } from "miniflare";

const print = (value) => process.stdout.write(JSON.stringify(value) + "\n");

// The connector reads neither a path's own parameters nor the bodies of Swagger 2,
// so they are moved to where it looks.
const document = JSON.parse(readFileSync(process.argv[2], "utf8"));
for (const { parameters: shared = [], ...operations } of Object.values(document.paths)) {
  for (const operation of Object.values(operations)) {
    const parameters = [...shared, ...operation.parameters ?? []];
    const body = parameters.find((p) => p.in === "body");
    operation.parameters = parameters.filter((p) => p !== body).map((p) => ({ schema: { type: p.type, enum: p.enum, items: p.items }, ...p }));
    operation.requestBody ??= body && { content: { "application/json": { schema: body.schema } } };
  }
}

const bundle = await build({
  entryPoints: [`${import.meta.dirname}/worker.mjs`],
  bundle: true,
  format: "esm",
  external: ["cloudflare:*", "node:*"],
  write: false,
});
const workerd = new Miniflare({
  modules: [{ type: "ESModule", path: "worker.mjs", contents: bundle.outputFiles[0].text }],
  compatibilityDate: "2026-04-01",
  compatibilityFlags: ["nodejs_compat"],
  durableObjects: { CHAT: { className: "Chat", useSQLite: true } },
  workerLoaders: { LOADER: {} },
  bindings: { DOCUMENT: JSON.stringify(document) },
  cf: false, // or it downloads a sample of request metadata
});
await workerd.ready;
print({});

for await (const line of createInterface({ input: process.stdin })) {
  const response = await workerd.dispatchFetch("http://localhost/", { method: "POST", body: line });
  print(response.ok ? await response.json() : { error: await response.text() });
}
await workerd.dispose();
