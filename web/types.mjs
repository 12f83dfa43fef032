// Writes src/client/schema.ts from the server's OpenAPI document.
import { writeFile } from "node:fs/promises";
import { URL } from "node:url";
import openapiTS, { astToString } from "openapi-typescript";
import ts from "typescript";

const verbatim = (text) => ts.factory.createTypeReferenceNode(text);
const shapes = ["$ref", "properties", "additionalProperties", "allOf", "oneOf", "anyOf", "enum", "const"];

function transform(schema) {
  if (schema.content || schema.in) return undefined; // it is given responses and parameters too
  if (schema.format === "binary") return verbatim("Blob");
  // Families of events, such as "^(github|gitlab)[.]", stay apart from the others in a switch.
  const families = /^\^\((.+)\)\[\.\]$/.exec(schema.pattern ?? "")?.[1];
  if (families) return verbatim(`\`\${"${families.replaceAll("|", '" | "')}"}.\${string}\``);
  const free = (schema.type ?? "object") === "object" && !shapes.some((key) => key in schema);
  return free ? verbatim("Json") : undefined;
}

const nodes = await openapiTS(new URL("../server/openapi.yaml", import.meta.url), { transform, defaultNonNullable: false });
// A member that says only that it is absent adds nothing.
const types = astToString(nodes)
  .replace(/^ *\w+\?: never;\n/gm, "")
  .replaceAll("[key: string]: unknown", "[key: string]: Json");
const head = '// Written by "npm run types" from server/openapi.yaml. Do not edit.\nimport type { Json } from "./json.js";\n\n';
await writeFile("src/client/schema.ts", head + types);
