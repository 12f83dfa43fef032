// Builds the npm package's files into dist. "npm pack" runs it.
import { execFileSync } from "node:child_process";
import { cp, rm, writeFile } from "node:fs/promises";
import { execPath } from "node:process";
import { bundle, chatLibraries, licenses } from "./bundle.mjs";

await rm("dist", { recursive: true, force: true });
await bundle({
  entryPoints: [
    { in: "src/element/index.ts", out: "element" },
    { in: "src/client/index.ts", out: "client" },
  ],
  outdir: "dist",
  splitting: true, // so that both have the same classes
});
execFileSync(execPath, ["node_modules/typescript/bin/tsc", "--project", "tsconfig.pack.json"], { stdio: "inherit" });
await cp("../LICENSE", "dist/LICENSE");
await writeFile("dist/licenses.txt", await licenses(chatLibraries));
