// The fields of errand's events that the console reads.
import type { Json } from "./json";

export interface Usage {
  input: number;
  output: number;
  cached?: number;
  cost?: number;
}

export interface Attachment {
  name?: string;
  media_type?: string;
  size?: number;
}

export interface Target {
  name?: string;
  address?: string;
  identity?: string;
}

interface Problem {
  path: string;
  message: string;
}

export interface Action {
  call_id: string;
  tool: string;
  operation?: string;
  arguments?: Json;
  /** The call, such as a program, that made this one. */
  parent?: string;
}

export interface FieldChange {
  name: string;
  title?: string;
  old?: Json;
  new?: Json;
  old_label?: string;
  new_label?: string;
  unknown?: boolean;
  diff?: string;
}

/** One write of a change set. It has no request if it needs no approval. */
export interface Row extends Action {
  number: number;
  request_id?: string;
  target?: Target;
  summary: string;
  subject?: string;
  fields?: FieldChange[];
  undoable?: boolean;
  no_undo?: string;
  reason?: string;
  held?: boolean;
  /** Absent for a creation. */
  thing?: string;
}

interface Delta {
  message_id: string;
  offset: number;
  text: string;
  final?: boolean;
}

export type Outcome = "done" | "waiting" | "stopped" | "failed";

interface Fields {
  "agent.started": object;
  "agent.stopped": { status: Outcome; waiting_for?: string; error?: string; usage: Usage };
  "stop.requested": object;
  "message.text": { text: string; human: boolean };
  "message.json": { value: Json; human: boolean };
  "message.file": { file: Attachment };
  "tools.initialized": { catalogue: number; whole: boolean };
  "tools.selected": { tool: string; reason: string };
  "tools.cancelled": { tool: string; reason: string };
  "llm.requested": { stage: string; model?: string; messages: number; tools: number; reset?: string };
  "llm.responded": { stage: string; model?: string; usage: Usage; finish: string; duration_ms: number };
  "llm.response": Delta;
  "llm.thought": Delta;
  "llm.message": {
    message_id: string;
    text: string;
    thought?: string;
    sources?: string[];
    calls?: { id: string; tool: string; arguments?: Json }[];
  };
  "llm.withdrawn": { message_id: string; reason: string };
  "changes.proposed": {
    set_id: string;
    rows: Row[];
    parent?: string;
    continues?: string;
    reason?: string;
    undoes?: string;
    skipped?: { summary: string; subject?: string; reason: string }[];
    schemas?: Record<string, Json>;
    expires_at?: string;
  };
  "changes.ended": { set_id: string } & Partial<Record<"done" | "failed" | "unknown" | "denied" | "not_tried", number[]>>;
  "call.requested": Action & { by?: string; rehearsal?: boolean; number?: number; undoes?: object };
  "action.previewed": Action & { error?: string };
  "action.delayed": Action & { until: string; reason: string };
  "results.shown": { texts?: Record<string, string> };
  "action.started": Action;
  "action.completed": Action & {
    status: string;
    result?: Json;
    blob?: string;
    size?: number;
    error?: string;
    shown?: string;
    note?: string;
    duration_ms: number;
  };
  "action.rejected": Action & { reason: string; problems?: Problem[] };
  "approval.requested": Action & {
    request_id: string;
    set_id?: string;
    preview?: string;
    risk?: string;
    expires_at?: string;
    target?: Target;
    offers_always?: boolean;
    reason?: string;
    problems?: Problem[];
  };
  "approval.revoked": { tool: string; by: string };
  "input.requested": Action & { request_id: string; kind: string; message: string; schema?: Json };
  "request.answered": {
    request_id: string;
    decision: "approve" | "deny";
    by: string;
    reason?: string;
    arguments?: Json;
    value?: Json;
    files?: Attachment[];
    set_id?: string;
    allow_tool?: string;
  };
  "error.occurred": { message: string; recoverable: boolean };
  "status.updated": { text: string; progress?: number; total?: number; note?: boolean };
  "bdi.updated": { beliefs?: string[]; desires?: string[]; intentions?: string[] };
  "artifact.created": { file: Attachment; version: number };
  "ui.component": { component: string; props?: Json };
  "agent.hierarchy": {
    phase: string;
    agent: string;
    child?: string;
    call_id?: string;
    task?: string;
    status?: Outcome;
    after?: number;
    usage?: Usage;
  };
  "skill.activation.event": { skill: string; by: string };
  "state.changed": { from: string; to: string; reason?: string };
  "history.compacted": { before: number; after: number };
}

export interface Header {
  session_id: string;
  seq?: number;
  run_id: string;
  time: string;
  path?: string;
}

export type Named<N extends keyof Fields> = N extends unknown ? { name: N } & Header & Fields[N] : never;

/** Webhooks, signals and newer events arrive too, so a switch needs a default. */
export type AnyEvent = Named<keyof Fields>;

export type Request = Named<"approval.requested" | "input.requested">;
