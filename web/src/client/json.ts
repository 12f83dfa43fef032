// JSON that keeps every digit. An id that a double cannot hold must reach the
// person who approves it, and come back from an edit, unchanged.

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

const { rawJSON } = JSON as { rawJSON?: (text: string) => Json };
const longNumbers = /[\d.]{16,}/g;

const mayRound = (text: string) => text.match(longNumbers)?.some((digits) => String(Number(digits)) !== digits) ?? false;

export function parse<T = Json>(text: string): T {
  if (!rawJSON || !mayRound(text)) return JSON.parse(text) as T; // many times faster
  return JSON.parse(text, (_key, value: unknown, context?: { source?: string }) =>
    typeof value === "number" && context?.source && mayRound(context.source) ? rawJSON(context.source) : value,
  ) as T;
}

/** parse for what a person typed. It refuses numbers that this browser would round. */
export function parseExact(text: string): Json {
  if (!rawJSON && mayRound(text)) throw new Error("This browser would round a long number. Use a newer one.");
  return parse(text);
}

export const pretty = (value: unknown): string => JSON.stringify(value, null, 2) ?? "";

export const asText = (value: unknown): string => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

// Anyone may publish a component or a schema, so their shape is never assumed.
export const asList = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);

export const asObject = (value: Json | undefined): Record<string, Json | undefined> =>
  typeof value === "object" && value !== null && !Array.isArray(value) ? value : {};
