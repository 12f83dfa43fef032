// For the plain JavaScript all over the repository. TypeScript has web/eslint.config.mjs.
import { createRequire } from "node:module";

const js = createRequire(`${import.meta.dirname}/../web/`)("@eslint/js");
const readonly = (...names) => Object.fromEntries(names.map((name) => [name, "readonly"]));

export default [
  // A recipe is the body of an async function, which ESLint cannot parse. "errand recipes" checks these.
  { ignores: ["internal/demo/recipes/*.js"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error" } },
  { files: ["eval/report/*.js"], languageOptions: { sourceType: "script", globals: { document: "readonly" } } },
  {
    files: ["interop/a2a-*.mjs"],
    languageOptions: { globals: readonly("btoa", "console", "crypto", "fetch", "Headers", "process") },
  },
  // Package program joins these two into the body of one function.
  {
    files: ["program/world.js"],
    languageOptions: { sourceType: "script", globals: { host: "readonly" } },
    rules: { "no-unused-vars": ["error", { vars: "local" }], "no-redeclare": ["error", { builtinGlobals: false }] },
  },
  {
    files: ["program/bridge.js"],
    languageOptions: {
      sourceType: "commonjs",
      globals: readonly("ask", "define", "host", "keepDigits", "parse", "RealDate", "stringify"),
    },
  },
];
