// The words around a form's field.
import { asText, type Json } from "../client/json";

/** Turns "body.delivery_address.zipCode" into "Delivery address: zip code". */
export function labelOf(name: string): string {
  const words = name
    .replace(/^body\.(?=.)/, "")
    .replace(/(\p{Ll})(\p{Lu})(?=\p{Ll})/gu, (_, before: string, capital: string) => `${before} ${capital.toLowerCase()}`)
    .replace(/(?<=\w)\.(?=\w)/g, ": ")
    .replace(/(?<=[^_])_(?=[^_])/g, " ");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** Says which numbers, lengths or counts a schema allows, if it bounds them. */
export function rangeOf(schema: Record<string, Json | undefined>): string {
  // Older schemas mark an exclusive bound with true, where newer ones give the number.
  const bound = (name: string, exclusive: string, words: string, strictWords: string) => {
    const mark = schema[exclusive];
    if (mark !== undefined && typeof mark !== "boolean") return `${strictWords} ${asText(mark)}`;
    return schema[name] !== undefined && `${mark ? strictWords : words} ${asText(schema[name])}`;
  };
  const span = (least: string, most: string, unit = "") => {
    const low = bound(least, unit ? "" : "exclusiveMinimum", "at least", "more than");
    const high = bound(most, unit ? "" : "exclusiveMaximum", "at most", "less than");
    const both = [unit && schema[least] === 0 ? "" : low, high].filter(Boolean).join(" and ");
    const text = both.replace(/^at least (.*) and at most /, "$1 to ");
    return text && text + (unit && text.endsWith(" 1") ? unit.slice(0, -1) : unit);
  };
  return span("minimum", "maximum") || span("minLength", "maxLength", " characters") || span("minItems", "maxItems", " items");
}
