// What a session's stored events add up to. Each event costs the same, however many came before.
import { asObject, asText, type Json } from "./json.js";
import type { AnyEvent, Named, Outcome, Request, Row, Schemas } from "./types.js";

export interface Reply {
  kind: "reply";
  key: string;
  text: string;
  thought: string;
  sources?: string[];
  writing: boolean;
  /** It is only what had been written when the run was stopped. */
  stopped?: boolean;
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
  /** Whether it is among the items or its parent's calls, or is a row. */
  placed?: boolean;
  /** The person who made it, with no model. */
  by?: string;
  rehearsal?: boolean;
  parent?: Call;
  /** What a program or an undo has called, how many of those have ended, and its latest set. */
  inner?: { calls: Call[]; ended: number; set?: ChangeSet };
  /** The sets that have it as a row: several, if it was asked about again. */
  sets?: ChangeSet[];
  /** A wait for a time, its own or that of a call which it made. */
  pause?: Pause;
}

export interface Pause {
  until: string;
  reason?: string;
}

export interface Asking {
  kind: "request";
  key: string;
  request: Request;
  open: boolean;
  answer?: Named<"request.answered">;
  set?: ChangeSet;
  /** What the person last gave to this form, if that led to a failure and they are asked again. */
  refused?: Json;
}

export interface Change {
  row: Row;
  call: Call;
  asking?: Asking;
}

/** A change set. Its counts are kept as events arrive, so that drawing its progress reads no rows. */
export interface ChangeSet {
  kind: "set";
  key: string;
  proposed: Named<"changes.proposed">;
  changes: Change[];
  /** The rows whose request is open, and those that have their result. */
  waiting: number;
  ended: number;
  /** The rows that have ended, by status. */
  statuses: Record<string, number>;
  failure?: Call;
  answer?: Named<"request.answered">;
  pause?: Pause;
}

export interface Shown {
  kind: "event";
  key: string;
  event: AnyEvent;
  /** The attempt at a model call that an error ended. */
  attempt?: number;
}

export type Item = Reply | Call | Asking | ChangeSet | Shown;

export const isOpen = (item: Item) => (item.kind === "request" && item.open) || (item.kind === "set" && item.waiting > 0);

export const setOf = (request: Request) => (request.name === "approval.requested" ? request.set_id : undefined);

/** errand's own tools take a prefix where an API has their name. */
export const isOwn = (call: Call, name: string) => !call.operation && (call.tool === name || call.tool === `errand_${name}`);

export class Fold {
  items: Item[] = [];
  calls = new Map<string, Call>();
  /** The open requests, by id. */
  waiting = new Map<string, Asking>();
  /** The rows whose request is yet to come, by its id. */
  private unasked = new Map<string, [ChangeSet, Change]>();
  /** The seq of the last event that may have changed what can be undone. Zero if none did. */
  changedAt = 0;
  /** The same, as it was when a run last ended. */
  settledAt = 0;
  pause?: Pause;
  /** A set whose requests have not all arrived. Its card would count fewer rows than an answer approves. */
  arriving?: ChangeSet;
  /** The calls that began sub-agents. */
  delegations: Call[] = [];
  artifacts: Named<"artifact.created">[] = [];
  skills = new Set<string>();
  plan?: Named<"bdi.updated">;
  progress?: Named<"status.updated">;
  status: Outcome | "running" | "sleeping" = "done";
  /** The seq of the last event that may have changed which tools are allowed. Zero if none ever was. */
  allowedAt = 0;
  /** When the model call or tool call that is under way began. */
  stepBegan?: string;
  /** Counts the attempts at the model call that is under way. Zero if there is none. */
  attempt = 0;
  stopping = false;
  /** The writes that have been sent and have no result. */
  writing = new Set<Call>();
  /** Whether it has shown a component, such as a table. */
  shows = false;
  /** The last form that was answered in this request, and whether anything has failed since. */
  private lastForm?: { asking: Asking; failed: boolean };

  add(e: AnyEvent) {
    const show = (attempt?: number) => this.items.push({ kind: "event", key: `event-${this.items.length}`, event: e, attempt });
    const allows = e.name === "request.answered" && e.allow_tool;
    if (allows || (this.allowedAt > 0 && /^(approval\.|request\.|action\.rejected)/.test(e.name))) this.allowedAt = e.seq ?? 0;
    if (e.name !== "approval.requested" && e.name !== "request.answered") this.arriving = undefined;
    switch (e.name) {
      case "agent.started":
        this.status = "running";
        this.stepBegan = e.time;
        break;
      case "agent.stopped":
        this.status = e.waiting_for === "child" ? "running" : e.waiting_for === "timer" ? "sleeping" : e.status;
        this.progress = undefined;
        this.settledAt = this.changedAt;
        this.stopping = false;
        this.attempt = 0;
        if (e.status === "failed" || e.status === "stopped" || (e.status === "done" && e.receipt)) show();
        break;
      case "message.text":
      case "message.json":
        if (e.human) this.close();
        this.lastForm = undefined;
        show();
        break;
      case "stop.requested":
        this.close();
        this.stopping = this.status === "running";
        break;
      case "llm.requested":
        this.close();
        this.stepBegan = e.time;
        this.attempt = 1;
        break;
      case "ui.component":
        this.shows = true;
        show();
        break;
      case "session.forked":
      case "state.changed":
        this.close();
        show();
        break;
      case "llm.responded":
        this.attempt = 0;
        break;
      case "llm.message":
        this.addMessage(e);
        break;
      case "action.started":
        this.start(e);
        break;
      case "call.requested":
        Object.assign(this.update(e), { by: e.by, rehearsal: e.rehearsal && !e.number });
        break;
      case "action.delayed":
        this.rest(this.update(e), e);
        break;
      case "changes.proposed":
        this.propose(e);
        break;
      case "changes.ended":
        this.changedAt = e.seq ?? 0;
        break;
      case "action.completed":
      case "action.rejected":
        this.end(e);
        this.progress = undefined;
        break;
      case "approval.requested":
      case "input.requested":
        this.ask(e);
        break;
      case "request.answered": {
        const asking = this.waiting.get(e.request_id);
        if (asking) asking.answer = e;
        if (asking && e.value) this.lastForm = { asking, failed: false };
        if (asking?.set) asking.set.answer = asking.set.answer?.decision === "approve" ? asking.set.answer : e;
        this.settle(asking);
        break;
      }
      case "agent.hierarchy":
        if (e.phase === "handover") show();
        if (e.child) this.addChild(e);
        break;
      case "status.updated":
        if (!e.note) this.progress = e; // a note is for the model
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
        // Any other ends the run, which says why.
        if (e.recoverable) show(this.attempt > 0 && e.code !== "warning" ? this.attempt++ : undefined);
        break;
      case "tools.initialized":
      case "tools.selected":
      case "tools.cancelled":
      case "llm.withdrawn":
      case "action.previewed":
      case "results.shown":
        break;
      default:
        // A flow keeps its place in signals of its own, which only the timeline shows.
        if (!e.run_id || !e.name.startsWith("signal.flow.")) show();
    }
  }

  private addMessage({ message_id, text, thought = "", sources, stopped, calls = [] }: Named<"llm.message">) {
    if (text || thought) this.items.push({ kind: "reply", key: message_id, text, thought, sources, stopped, writing: false });
    for (const c of calls) this.update({ call_id: c.id, tool: c.tool, arguments: c.arguments });
  }

  private addChild(e: Named<"agent.hierarchy">) {
    const call = this.calls.get(e.call_id ?? "");
    if (call) this.place(call);
    if (e.status) this.changedAt = e.seq ?? 0; // it may have made changes
    if (call && !call.child) this.delegations.push(call);
    if (call) call.child = { ...e, task: call.child?.task ?? e.task };
  }

  private update(action: Schemas["Action"] & { arguments?: Json }): Call {
    let call = this.calls.get(action.call_id);
    if (!call) {
      call = { kind: "call", key: action.call_id, tool: action.tool, parent: this.calls.get(action.parent ?? "") };
      this.calls.set(call.key, call);
      if (call.parent) {
        call.parent.inner ??= { calls: [], ended: 0 };
        call.parent.inner.calls.push(call);
        call.placed = true;
      }
    }
    call.operation = action.operation ?? call.operation;
    call.arguments = action.arguments ?? call.arguments;
    return call;
  }

  /** Gives a call its card. That waits until something happens to it, since it may yet become a row. */
  private place(call: Call): Call {
    if (!call.placed) this.items.push(call);
    call.placed = true;
    return call;
  }

  private start(e: Named<"action.started">) {
    const call = this.place(this.update(e));
    const { seconds } = asObject(call.arguments);
    const until = isOwn(call, "wait") && new Date(Date.parse(e.time) + 1000 * Number(seconds)).toJSON();
    call.started = true;
    if (call.sets) this.writing.add(call);
    if (!call.parent) this.stepBegan = e.time;
    this.rest(call, until ? { until } : undefined);
  }

  /** Begins a call's wait or, with no pause, ends it. */
  private rest(call: Call, pause?: Pause) {
    const before = call.pause;
    const holders: { pause?: Pause }[] = [this, ...(call.sets ?? [])];
    for (let above: Call | undefined = call; above; above = above.parent) holders.push(above);
    for (const holder of holders) if (pause || holder.pause === before) holder.pause = pause;
  }

  private end(e: Named<"action.completed" | "action.rejected">) {
    const call = this.place(this.update(e));
    const status = e.name === "action.rejected" ? "failed" : e.status;
    call.end = e;
    this.writing.delete(call);
    if (this.lastForm && status === "failed") this.lastForm.failed = true;
    this.settle(call.asked);
    this.rest(call);
    if (call.parent?.inner) call.parent.inner.ended++;
    for (const set of call.sets ?? []) {
      set.ended++;
      set.statuses[status] = (set.statuses[status] ?? 0) + 1;
      if (status === "failed" || status === "unknown") set.failure ??= call;
    }
  }

  private propose(e: Named<"changes.proposed">) {
    const set: ChangeSet = { kind: "set", key: e.set_id, proposed: e, changes: [], waiting: 0, ended: 0, statuses: {} };
    this.unasked.clear();
    for (const row of e.rows) {
      // A copy of a sub-agent's set is here only to be answered: its calls are in that agent's log.
      const call: Call = e.path ? { kind: "call", key: row.call_id, tool: row.tool, arguments: row.arguments } : this.update(row);
      const change = { row, call };
      call.placed = true;
      call.sets = [...(call.sets ?? []), set];
      set.changes.push(change);
      if (row.request_id) this.unasked.set(row.request_id, [set, change]);
    }
    for (let above = this.calls.get(e.parent ?? ""); above?.inner; above = above.parent) above.inner.set = set;
    this.items.push(set);
    this.arriving = this.unasked.size > 0 ? set : undefined;
  }

  private ask(e: Request) {
    const [set, change] = this.unasked.get(e.request_id) ?? [];
    const asking: Asking = { kind: "request", key: e.request_id, request: e, open: true, set, refused: this.refusedValue(e) };
    if (this.calls.has(e.call_id)) this.update(e).asked = asking;
    this.waiting.set(e.request_id, asking);
    this.unasked.delete(e.request_id);
    if (this.unasked.size === 0) this.arriving = undefined;
    if (set && change) {
      change.asking = asking;
      set.waiting++;
    } else {
      this.items.push(asking);
    }
  }

  private refusedValue(request: Request): Json | undefined {
    const { asking, failed } = this.lastForm ?? {};
    if (request.name !== "input.requested" || asking?.request.name !== "input.requested") return undefined;
    const again = failed || asking.request.call_id === request.call_id;
    return again && asText(asking.request.schema) === asText(request.schema) ? asking.answer?.value : undefined;
  }

  private settle(asking?: Asking) {
    if (!asking?.open) return;
    asking.open = false;
    if (asking.set) asking.set.waiting--;
    this.waiting.delete(asking.key);
  }

  private close() {
    for (const asking of this.waiting.values()) this.settle(asking);
  }
}
