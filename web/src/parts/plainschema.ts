// Spells a schema out, so that a form finds each field's type and choices in one place.
import { asList, asObject, asText, type Json } from "../client/json";

type Schema = Record<string, Json | undefined>;

/** References can repeat a part without end. Past this many, the rest are left as fields for JSON. */
const mostReferences = 500;

/** Follows references, merges allOf, and takes "this or null" for this. */
export function plainSchema(root: Json | undefined): Schema {
  let followed = 0;

  function target(ref: string): Json | undefined {
    const steps = ref.split("/").slice(1);
    return steps.reduce((at, step) => asObject(at)[step.replaceAll("~1", "/").replaceAll("~0", "~")], root);
  }

  function spell(given: Json | undefined, within: string[]): Schema {
    const { $ref, allOf, ...own } = asObject(given);
    const ref = asText($ref ?? "");
    const parts = asList(allOf).map((part) => spell(part, within));
    if (ref.startsWith("#") && !within.includes(ref) && followed++ < mostReferences)
      parts.push(spell(target(ref), [...within, ref]));
    for (const keyword of ["anyOf", "oneOf"]) {
      if (!own[keyword]) continue;
      const branches = asList(own[keyword]).filter((branch) => asObject(branch).type !== "null");
      const spelt = branches.map((branch) => spell(branch, within));
      if (spelt.length === 1) parts.push(...spelt);
      own[keyword] = spelt.flatMap((b) => (b.enum ? asList(b.enum).map((value) => ({ const: value })) : [b as Json]));
    }
    if (own.items) own.items = spell(own.items, within) as Json;
    const fields = Object.entries(asObject(own.properties)).map(([name, field]) => [name, spell(field, within)] as const);
    if (own.properties) own.properties = Object.fromEntries(fields) as Json;
    return [...parts, own].reduce(merge, {});
  }

  return spell(root, []);
}

function merge(a: Schema, b: Schema): Schema {
  const both = { ...a, ...b };
  if (a.properties && b.properties) both.properties = { ...asObject(a.properties), ...asObject(b.properties) } as Json;
  if (a.required && b.required) both.required = [...asList(a.required), ...asList(b.required)];
  return both;
}
