import type { AnyEvent, Named, Request, Target, Usage } from "./events";
import { parse, type Json } from "./json";

export interface SessionInfo {
  id: string;
  title?: string;
  status: string;
  seq: number;
  updated: string;
}

export interface About {
  caller: { name: string };
  agents: {
    name: string;
    description?: string;
    model?: string;
    selects_by_model: boolean;
    skills: { name: string; description: string }[];
  }[];
  flow: boolean;
  notes: boolean;
  recipes: boolean;
  subscriptions: boolean;
  max_body: number;
}

export interface Inbox {
  waiting: { session: SessionInfo; requests: Request[]; changes?: Named<"changes.proposed">[] }[];
  more: boolean;
}

export interface PastSet {
  set_id: string;
  undoable: number;
}

export interface Allowed {
  tool: string;
  operation?: string;
  target?: Target;
  by: string;
}

export interface Figures {
  start: string;
  runs: number;
  failed: number;
  median_ms: number;
  p95_ms: number;
  usage: Usage;
}

export interface Answer {
  decision: "approve" | "deny";
  reason?: string;
  arguments?: Json;
  except?: number[];
  edits?: Record<number, Json>;
  always?: boolean;
  value?: Json;
  files?: Record<string, File[]>;
}

export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

// Not a cookie, which every other port of the same host would be sent too.
const tokenKey = "errand.token";
export const hasToken = () => localStorage.getItem(tokenKey) !== null;
export const setToken = (token: string) => localStorage.setItem(tokenKey, token);
export const forgetToken = () => localStorage.removeItem(tokenKey);

/** Fires "change" when this page has changed a session, "refused" on a 401, and "notice" for a person to read. */
export const news = new EventTarget();

async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const token = localStorage.getItem(tokenKey);
  const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
  if (typeof init.body === "string") headers.set("Content-Type", "application/json");
  const response = await fetch(`v1/${path}`, { ...init, headers }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (init.method) news.dispatchEvent(new Event("change"));
  if (response.ok) return response;
  if (response.status === 401) news.dispatchEvent(new Event("refused"));
  const problem = (await response.json().catch(() => ({}))) as { error?: string };
  throw new Refusal(response.status, problem.error ?? `The server answered ${response.status}.`);
}

export async function get<T>(path: string, signal?: AbortSignal): Promise<T> {
  return parse<T>(await (await request(path, { signal })).text());
}

const post = (path: string, body: unknown) =>
  request(path, { method: "POST", body: body instanceof FormData ? body : JSON.stringify(body) });

export const sessionPath = (id: string) => `sessions/${encodeURIComponent(id)}`;

export const newID = (prefix: string) =>
  prefix + Array.from(crypto.getRandomValues(new Uint8Array(10)), (b) => b.toString(16).padStart(2, "0")).join("");

/** A message that is sent again under the same id counts once. */
export function send(session: string, id: string, text: string, files: File[] = []) {
  if (files.length === 0) return post(`${sessionPath(session)}/messages`, { id, text });
  const form = new FormData();
  form.set("id", id);
  form.set("text", text);
  for (const file of files) form.append("file", file);
  return post(`${sessionPath(session)}/files`, form);
}

export const sendJSON = (session: string, id: string, json: Json) => post(`${sessionPath(session)}/messages`, { id, json });
export const revoke = (session: string, tool: string) =>
  request(`${sessionPath(session)}/allowed/${encodeURIComponent(tool)}`, { method: "DELETE" });
export const undo = (session: string, set: string) => post(`${sessionPath(session)}/undo`, { set_id: set });
export const setPaused = (schedule: string, paused: boolean) =>
  post(`schedules/${encodeURIComponent(schedule)}/${paused ? "pause" : "resume"}`, {});
export const removeSchedule = (schedule: string) => request(`schedules/${encodeURIComponent(schedule)}`, { method: "DELETE" });
export const runRecipe = (session: string, name: string, input: Json) =>
  post(`${sessionPath(session)}/recipes/${encodeURIComponent(name)}`, { input });
export const saveRecipe = (session: string, name: string, description: string, replace: boolean) =>
  post("recipes", { session_id: session, name, description, replace });
export const removeRecipe = (name: string) => request(`recipes/${encodeURIComponent(name)}`, { method: "DELETE" });
export const stop = (session: string) => post(`${sessionPath(session)}/stop`, {});
export const resume = (session: string) => post(`${sessionPath(session)}/resume`, {});
export const remove = (session: string) => request(sessionPath(session), { method: "DELETE" });
const subscriptionPath = (name: string) => `subscriptions/${encodeURIComponent(name)}`;
export const resumeSubscription = (name: string) => post(`${subscriptionPath(name)}/resume`, {});
export const removeSubscription = (name: string) => request(subscriptionPath(name), { method: "DELETE" });
export const file = async (session: string, seq = 0) => (await request(`${sessionPath(session)}/files/${seq}`)).blob();

export function dataURL(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(new Error("The file cannot be read."));
    reader.readAsDataURL(blob);
  });
}

export async function answer(session: string, requestID: string, { files = {}, ...rest }: Answer) {
  const encode = async (f: File) => ({ name: f.name, media_type: f.type, data: (await dataURL(f)).split(",").pop() });
  const fields = await Promise.all(
    Object.entries(files).map(async ([name, list]) => [name, await Promise.all(list.map(encode))] as const),
  );
  return post(`${sessionPath(session)}/answers`, { ...rest, request_id: requestID, files: Object.fromEntries(fields) });
}

export interface Stream {
  /** The session's last seq when the stream began. */
  head: number;
  /** Tells the session from a later one with its id. */
  created: string;
  batches: AsyncGenerator<AnyEvent[]>;
}

/** EventSource cannot send a token, so this reads the stream itself. */
export async function watch(session: string, after: number, created: string, signal: AbortSignal): Promise<Stream> {
  const response = await request(`${sessionPath(session)}/events?after=${after}&created=${created}`, { signal });
  async function* batches() {
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
      const end = chunk.value.lastIndexOf("\n") + 1;
      const lines = end > 0 ? (rest + chunk.value.slice(0, end)).split("\n") : [];
      rest = (end > 0 ? "" : rest) + chunk.value.slice(end);
      yield lines.filter((line) => line.startsWith('data: {"name"')).map((line) => parse<AnyEvent>(line.slice(6)));
    }
  }
  return {
    head: Number(response.headers.get("Errand-Seq")),
    created: response.headers.get("Errand-Created") ?? "",
    batches: batches(),
  };
}

export interface Note {
  id: string;
  text: string;
  updated: string;
}

export interface Notes {
  notes: Note[];
  max_notes: number;
  max_bytes: number;
}

export const saveNote = (text: string, id?: string) => post(id ? `notes/${encodeURIComponent(id)}` : "notes", { text });
export const deleteNote = (id: string) => request(`notes/${encodeURIComponent(id)}`, { method: "DELETE" });
