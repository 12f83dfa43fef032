// A session as the console shows it: a fold over its events.
import type { AnyEvent, Named, Outcome, Request, Usage } from "./events";
import type { Json } from "./json";

export interface Reply {
  kind: "reply";
  key: string;
  text: string;
  thought: string;
  sources?: string[];
  writing: boolean;
}

export interface Call {
  kind: "call";
  key: string;
  tool: string;
  operation?: string;
  arguments?: Json;
  started?: boolean;
  asked?: Asking;
  end?: Named<"action.completed" | "action.rejected">;
  child?: Named<"agent.hierarchy">;
}

export interface Asking {
  kind: "request";
  key: string;
  request: Request;
  open: boolean;
  answer?: Named<"request.answered">;
}

export type Item = Reply | Call | Asking | { kind: "event"; key: string; event: AnyEvent };

interface Draft {
  reply: Reply;
  run: string;
  bytes: { text: number; thought: number };
}

/** What stored events add up to. */
class Fold {
  items: Item[] = [];
  calls = new Map<string, Call>();
  waiting = new Map<string, Asking>();
  /** The calls that began sub-agents. */
  delegations: Call[] = [];
  artifacts: Named<"artifact.created">[] = [];
  skills = new Set<string>();
  plan?: Named<"bdi.updated">;
  progress?: Named<"status.updated">;
  status: Outcome | "running" | "sleeping" = "done";
  usage: Required<Usage> = { input: 0, output: 0, cached: 0, cost: 0 };
  steps = 0;
  /** The seq of the last event that may have changed which tools are allowed. Zero if none ever was. */
  allowedAt = 0;

  add(e: AnyEvent) {
    const show = () => this.items.push({ kind: "event", key: `event-${this.items.length}`, event: e });
    const allows = e.name === "request.answered" && e.allow_tool;
    if (allows || (this.allowedAt > 0 && /^(approval\.|request\.|action\.rejected)/.test(e.name))) this.allowedAt = e.seq ?? 0;
    switch (e.name) {
      case "agent.started":
        this.status = "running";
        break;
      case "agent.stopped":
        this.status = e.waiting_for === "child" ? "running" : e.waiting_for === "timer" ? "sleeping" : e.status;
        this.progress = undefined;
        if (e.status === "failed" || e.status === "stopped") show();
        break;
      case "message.text":
      case "message.json":
        if (e.human) this.close();
        show();
        break;
      case "stop.requested":
      case "llm.requested":
        this.close();
        break;
      case "state.changed":
        this.close();
        show();
        break;
      case "llm.responded":
        this.steps++;
        this.spend(e.usage);
        break;
      case "llm.message":
        this.addMessage(e);
        break;
      case "action.started":
        this.update(e).started = true;
        break;
      case "action.completed":
      case "action.rejected":
        this.update(e).end = e;
        this.close((r) => r.call_id === e.call_id);
        this.progress = undefined;
        break;
      case "approval.requested":
      case "input.requested": {
        const asking: Asking = { kind: "request", key: e.request_id, request: e, open: true };
        if (this.calls.has(e.call_id)) this.update(e).asked = asking;
        this.waiting.set(e.request_id, asking);
        this.items.push(asking);
        break;
      }
      case "request.answered": {
        const asking = this.waiting.get(e.request_id);
        if (asking) asking.answer = e;
        this.close((r) => r.request_id === e.request_id);
        break;
      }
      case "agent.hierarchy":
        if (e.phase === "handover") show();
        if (e.child) this.addChild(e);
        break;
      case "status.updated":
        this.progress = e;
        break;
      case "bdi.updated":
        this.plan = e;
        break;
      case "artifact.created":
        this.artifacts.push(e);
        show();
        break;
      case "skill.activation.event":
        this.skills.add(e.skill);
        show();
        break;
      case "error.occurred":
        if (e.recoverable) show(); // any other ends the run, which says why
        break;
      case "tools.initialized":
      case "tools.selected":
      case "tools.cancelled":
      case "llm.withdrawn":
        break;
      default:
        // A flow keeps its place in signals of its own, which only the timeline shows.
        if (!e.run_id || !e.name.startsWith("signal.flow.")) show();
    }
  }

  private addMessage({ message_id, text, thought = "", sources, calls = [] }: Named<"llm.message">) {
    if (text || thought) this.items.push({ kind: "reply", key: message_id, text, thought, sources, writing: false });
    for (const c of calls) this.update({ call_id: c.id, tool: c.tool, arguments: c.arguments });
  }

  private addChild(e: Named<"agent.hierarchy">) {
    const call = this.calls.get(e.call_id ?? "");
    if (call && !call.child) this.delegations.push(call);
    if (call) call.child = { ...e, task: call.child?.task ?? e.task };
    if (e.usage) this.spend(e.usage);
  }

  private update(action: { call_id: string; tool: string; operation?: string; arguments?: Json }): Call {
    let call = this.calls.get(action.call_id);
    if (!call) {
      call = { kind: "call", key: action.call_id, tool: action.tool };
      this.calls.set(call.key, call);
      this.items.push(call);
    }
    call.operation = action.operation ?? call.operation;
    call.arguments = action.arguments ?? call.arguments;
    return call;
  }

  private close(over: (r: Request) => boolean = () => true) {
    for (const asking of this.waiting.values()) {
      if (!over(asking.request)) continue;
      asking.open = false;
      this.waiting.delete(asking.key);
    }
  }

  private spend(usage: Usage) {
    for (const field of ["input", "output", "cached", "cost"] as const) this.usage[field] += usage[field] ?? 0;
  }
}

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export class Transcript {
  /** The stored events, in order. A sub-agent's may have gaps until its log is read. */
  events: AnyEvent[] = [];
  fold = new Fold();
  private drafts = new Map<string, Draft>();

  get seq() {
    return this.events.at(-1)?.seq ?? 0;
  }

  /** The items from an index on, and then the messages that are being written. */
  from(first: number): Item[] {
    return [...this.fold.items.slice(first), ...Array.from(this.drafts.values(), (d) => d.reply)];
  }

  add(e: AnyEvent) {
    if (e.name === "llm.response" || e.name === "llm.thought") return this.write(e);
    if (e.session_id !== "") {
      if ((e.seq ?? 0) <= this.seq) return;
      this.events.push(e);
    }
    if (e.name === "agent.started") {
      // A run that died left its message unfinished.
      for (const [id, draft] of this.drafts) if (draft.run && draft.run !== e.run_id) this.drafts.delete(id);
    }
    this.apply(e);
  }

  /** Adds stored events that may come before those that it has. */
  merge(events: AnyEvent[]) {
    const bySeq = new Map([...this.events, ...events].map((e) => [e.seq, e]));
    this.events = [...bySeq.values()].sort((a, b) => (a.seq ?? 0) - (b.seq ?? 0));
    this.fold = new Fold();
    for (const e of this.events) this.apply(e);
  }

  private apply(e: AnyEvent) {
    if (e.name === "llm.message" || e.name === "llm.withdrawn") this.drafts.delete(e.message_id);
    this.fold.add(e);
  }

  // Offsets count UTF-8 bytes. After a reconnection the text so far comes again.
  private write(e: Named<"llm.response" | "llm.thought">) {
    const draft = this.drafts.get(e.message_id) ?? {
      reply: { kind: "reply", key: e.message_id, text: "", thought: "", writing: true },
      run: e.run_id,
      bytes: { text: 0, thought: 0 },
    };
    this.drafts.set(e.message_id, draft);
    const part = e.name === "llm.thought" ? "thought" : "text";
    const had = e.session_id === "" ? 0 : draft.bytes[part] - e.offset;
    if (had >= 0) {
      const fresh = encoder.encode(e.text).subarray(had);
      draft.reply[part] += decoder.decode(fresh);
      draft.bytes[part] += fresh.length;
    }
    if (e.final && !draft.run) {
      // A published message is never stored, so nothing else will end it.
      this.drafts.delete(e.message_id);
      this.fold.items.push({ ...draft.reply, key: `live-${this.fold.items.length}`, writing: false });
    }
  }
}
