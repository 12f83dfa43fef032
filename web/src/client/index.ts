// What the package gives as "errand-chat/client". It needs no browser.
export { Client, newID, Refusal, type Options, type Token } from "./client.js";
export type { Json } from "./json.js";
export { isPageCall, runPageCall, type Page, type PageCall, type PageTool } from "./page.js";
export type { components, operations, paths } from "./schema.js";
export { watch, type WatchOptions } from "./stream.js";
export type { Answer, AnyEvent, Body, Message, Named, Params, Path, Result, Schemas } from "./types.js";
