// Lays a session's events out in time, and says in a line what each one is.
import type { Feed } from "./client/feed";
import { asText } from "./client/json";
import type { Transcript } from "./client/transcript";
import type { AnyEvent } from "./client/types";
import { clock, count, exact, percent, plural, size } from "./format";

export interface Row {
  event: AnyEvent;
  /** The sub-agents above the event, outermost first. */
  path: string;
  time: number;
  /** Milliseconds of work from the request's start until the event. Waits do not count. */
  end: number;
  took?: number;
  /** Shared by the rows of one request. */
  scale: { length: number };
  first: boolean;
}

const childrenRead = 50;

/** Milliseconds with their fraction, without which a quick sub-agent's events would follow the news of its end. */
function instant(time: string): number {
  return Date.parse(time) + Number(`0.${/\.\d{3}(\d+)/.exec(time)?.[1] ?? 0}`);
}

function gather(feed: Feed, transcript: Transcript, path: string): Pick<Row, "event" | "path" | "time">[] {
  let time = 0;
  // Clocks differ between nodes, but a log's order is certain.
  const own = transcript.events.map((event) => ({ event, path, time: (time = Math.max(time, instant(event.time))) }));
  const children = transcript.fold.delegations.slice(-childrenRead);
  return own.concat(children.flatMap((call) => gather(feed, feed.child(call), `${path && `${path}/`}${call.child?.agent}`)));
}

export function waterfall(feed: Feed): Row[] {
  const running = new Set<string>();
  let [scale, last, worked] = [{ length: 0 }, 0, true];
  return gather(feed, feed.root, "")
    .sort((a, b) => a.time - b.time)
    .map(({ event, path, time }) => {
      const first = worked && running.size === 0 && !path && event.name.startsWith("message.");
      if (first) [scale, worked] = [{ length: 0 }, false];
      if (running.size > 0) scale.length += time - last;
      last = time;
      if (event.name === "agent.started") running.add(event.session_id);
      if (event.name === "agent.stopped") worked = running.delete(event.session_id);
      return { event, path, time, end: scale.length, took: "duration_ms" in event ? event.duration_ms : undefined, scale, first };
    });
}

/** Whether an event tells of something that went wrong. */
export function failed(e: AnyEvent): boolean {
  switch (e.name) {
    case "action.completed":
      return e.status === "failed" || e.status === "unknown";
    case "agent.stopped":
    case "agent.hierarchy":
      return e.status === "failed";
    case "llm.responded":
      return e.finish === "error";
    case "changes.ended":
      return Boolean(e.failed ?? e.unknown);
    default:
      return e.name === "action.rejected" || e.name === "error.occurred";
  }
}

/** The class that colours an event. A call that never ran is neither a success nor a failure. */
export function toneOf(e: AnyEvent): string {
  if (failed(e)) return "tone-bad";
  return e.name === "action.completed" && e.status !== "ok" ? "tone-5" : `family-${e.name.split(".")[0]}`;
}

const line = (...parts: (string | number | undefined | false)[]) => parts.filter(Boolean).join(" · ");

export function summary(e: AnyEvent): string {
  switch (e.name) {
    case "message.text":
    case "status.updated":
      return e.text;
    case "message.json":
      return asText(e.value);
    case "message.file":
    case "artifact.created":
      return `${e.file.name} · ${size(e.file.size)}`;
    case "agent.stopped":
      return e.waiting_for ? `waiting for a ${e.waiting_for}` : (e.error ?? e.status);
    case "tools.initialized":
      return `${plural(e.catalogue, "tool")}, ${e.whole ? "all offered" : "offered as needed"}`;
    case "tools.selected":
    case "tools.cancelled":
    case "action.rejected":
      return `${e.tool}: ${e.reason}`;
    case "llm.requested":
      return [
        plural(e.messages, "message"),
        plural(e.tools, "tool"),
        e.stage !== "call" && e.stage,
        e.reset && `cache reset: ${e.reset}`,
      ]
        .filter(Boolean)
        .join(" · ");
    case "llm.responded":
      if (failed(e)) return `${e.model} · failed`;
      return `${count(e.usage.input)} in · ${percent(e.usage.cached ?? 0, e.usage.input)} cached · ${count(e.usage.output)} out`;
    case "llm.message":
      return e.text || `calls ${e.calls?.map((c) => c.tool).join(", ")}`;
    case "llm.withdrawn":
      return e.reason;
    case "action.started":
    case "approval.requested":
      return `${e.tool} ${asText(e.arguments)}`;
    case "call.requested":
      return `${e.tool}${e.rehearsal ? (e.number ? ` · held as row ${e.number}` : " · in a rehearsal") : ""} ${asText(e.arguments)}`;
    case "action.previewed":
      return `${e.tool} ${e.error ?? asText(e.arguments)}`;
    case "action.delayed":
      return `${e.tool} · until ${clock(e.until)} · ${e.reason}`;
    case "changes.proposed":
      return `${plural(e.rows.length, "change")}${e.undoes ? " to undo" : e.continues ? " asked again" : ""} · ${e.rows[0]?.summary}`;
    case "changes.ended":
      return (["done", "failed", "unknown", "denied", "not_tried"] as const)
        .flatMap((part) => (e[part] ? `${exact(e[part].length)} ${part.replace("_", " ")}` : []))
        .join(" · ");
    case "results.shown":
      return "the step's results, shortened together for the model";
    case "action.completed":
      return line(e.tool, e.status, e.http_status, e.error);
    case "input.requested":
    case "error.occurred":
      return e.message;
    case "request.answered":
      return `${e.decision} · ${e.by}`;
    case "bdi.updated":
      return plural(e.intentions?.length ?? 0, "step");
    case "ui.component":
      return e.component;
    case "agent.hierarchy":
      return line(e.agent, e.phase, e.phase === "ended" && e.status, failed(e) && e.answer);
    case "skill.activation.event":
      return e.skill;
    case "session.forked":
      return [`from ${e.from} at ${e.at}`, e.model, e.later?.text].filter(Boolean).join(" · ");
    case "state.changed":
      return `${e.from} → ${e.to}`;
    case "history.compacted":
      return `${count(e.before)} → ${count(e.after)} tokens`;
    default:
      return "";
  }
}
