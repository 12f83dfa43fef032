// What the binary's files and the npm package are built with.
import { readFile } from "node:fs/promises";
import { build } from "esbuild";

const common = { bundle: true, minify: true, format: "esm", target: "es2023", external: ["*.woff2"], legalComments: "none" };

export async function bundle(options) {
  const { outputFiles } = await build({ ...common, entryPoints: ["src/styles/element.css"], write: false });
  await build({ ...common, define: { STYLES: JSON.stringify(outputFiles[0].text) }, ...options });
}

/** The libraries in <errand-chat>. The console has more. */
export const chatLibraries = ["marked", "preact"];

export async function licenses(libraries) {
  const notices = libraries.map(async (name) => `${name}\n\n${await readFile(`node_modules/${name}/LICENSE`, "utf8")}`);
  return (await Promise.all(notices)).join("\n\n");
}
