// Follows a session's events, and takes the stream up again wherever it broke.
import { Refusal, type Client } from "./client.js";
import { parse } from "./json.js";
import type { AnyEvent } from "./types.js";

export interface WatchOptions {
  /** Begin after this seq. */
  after?: number;
  signal?: AbortSignal;
}

export type Update =
  | { kind: "connected"; /** The session's last seq at that moment. */ head: number }
  | { kind: "events"; events: AnyEvent[] }
  | { kind: "lost" };

/**
 * Yields a session's events, each once, until the loop is left or the signal aborts.
 * It throws a Refusal if the session does not exist, or is deleted.
 */
export async function* watch(client: Client, session: string, options: WatchOptions = {}): AsyncGenerator<AnyEvent> {
  for await (const update of updates(client, session, options)) if (update.kind === "events") yield* update.events;
}

/** The same as watch, in batches and with the state of the connection. */
export async function* updates(client: Client, id: string, { after = 0, signal }: WatchOptions): AsyncGenerator<Update> {
  const withoutRepeats = repeatFilter();
  let created: string | undefined; // tells the session from a later one with its id
  for (let failures = 0; !signal?.aborted; failures++) {
    const attempt = await whileSeen();
    const either = AbortSignal.any([attempt.signal, signal ?? attempt.signal]);
    try {
      const response = await client.fetch("get", "/v1/sessions/{id}/events", { id, after, created }, { signal: either });
      const head = Number(response.headers.get("Errand-Seq"));
      if (head === 0) throw new Refusal(404, "The session does not exist."); // an operator's stream would wait for it
      created = response.headers.get("Errand-Created") ?? undefined;
      failures = 0;
      yield { kind: "connected", head };
      for await (const events of batches(response)) {
        after = events.findLast((e) => e.session_id === id && e.seq)?.seq ?? after;
        yield { kind: "events", events: events.flatMap(withoutRepeats) };
      }
    } catch (error) {
      if (error instanceof Refusal && error.status < 429) throw error;
    } finally {
      attempt.abort("ended");
    }
    if (either.reason !== "ended") continue; // it was given up on purpose
    yield { kind: "lost" };
    await new Promise((resolve) => setTimeout(resolve, Math.min(250 * 2 ** failures, 5000)));
  }
}

/** A browser allows six connections to a server, so a tab that is out of sight gives its own up. */
async function whileSeen(): Promise<AbortController> {
  const attempt = new AbortController();
  if (typeof document === "undefined") return attempt;
  while (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  document.addEventListener("visibilitychange", () => attempt.abort(), { signal: attempt.signal });
  return attempt;
}

/** EventSource cannot send a token, so this reads the stream itself. */
async function* batches(response: Response): AsyncGenerator<AnyEvent[]> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
    const end = chunk.value.lastIndexOf("\n") + 1;
    const lines = end > 0 ? (rest + chunk.value.slice(0, end)).split("\n") : [];
    rest = (end > 0 ? "" : rest) + chunk.value.slice(end);
    yield lines.filter((line) => line.startsWith('data: {"name"')).map((line) => parse<AnyEvent>(line.slice(6)));
  }
}

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** After a reconnection, an open message's text so far comes again. Offsets count UTF-8 bytes. */
function repeatFilter() {
  const open = new Map<string, Record<"llm.response" | "llm.thought", number>>();
  return (e: AnyEvent): AnyEvent[] => {
    if (e.name === "llm.message" || e.name === "llm.withdrawn") open.delete(e.message_id);
    if ((e.name !== "llm.response" && e.name !== "llm.thought") || e.session_id === "") return [e];
    const given = open.get(e.message_id) ?? { "llm.response": 0, "llm.thought": 0 };
    const offset = given[e.name];
    const fresh = offset < e.offset ? new Uint8Array() : encoder.encode(e.text).subarray(offset - e.offset);
    given[e.name] += fresh.length;
    open.set(e.message_id, given);
    if (e.final && !e.run_id) open.delete(e.message_id); // it was published, and is never stored
    return fresh.length > 0 || e.final ? [{ ...e, offset, text: decoder.decode(fresh) }] : [];
  };
}
