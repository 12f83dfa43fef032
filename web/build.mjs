// Builds the console and the script of <errand-chat> into ../server/static, which Go
// embeds. The same sources and lock file always give the same bytes.
import { cp, rm, writeFile } from "node:fs/promises";
import { bundle, chatLibraries, licenses } from "./bundle.mjs";

const out = "../server/static";
await rm(out, { recursive: true, force: true });
await cp("public", out, { recursive: true });
await cp("node_modules/@fontsource-variable/inter/files/inter-latin-wght-normal.woff2", `${out}/inter.woff2`);
await bundle({
  entryPoints: [
    { in: "src/main.tsx", out: "console" },
    { in: "src/styles/index.css", out: "console" },
    { in: "src/element/served.ts", out: "errand-chat" },
  ],
  outdir: out,
});
await writeFile(`${out}/licenses.txt`, await licenses(["@dagrejs/dagre", "@fontsource-variable/inter", ...chatLibraries]));
