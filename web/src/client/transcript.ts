// A session as a chat shows it: its stored events, and the messages that are being written.
import { Fold, type Item, type Reply } from "./fold.js";
import type { AnyEvent, Named } from "./types.js";

interface Draft {
  reply: Reply;
  run: string;
}

export class Transcript {
  /** The stored events, in order. A sub-agent's may have gaps until its log is read. */
  events: AnyEvent[] = [];
  fold = new Fold();
  private drafts = new Map<string, Draft>();

  get seq() {
    return this.events.at(-1)?.seq ?? 0;
  }

  /** Whether a message is being written. */
  get answering() {
    return this.drafts.size > 0;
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

  private write(e: Named<"llm.response" | "llm.thought">) {
    const draft = this.drafts.get(e.message_id) ?? {
      reply: { kind: "reply", key: e.message_id, text: "", thought: "", writing: true },
      run: e.run_id,
    };
    this.drafts.set(e.message_id, draft);
    draft.reply[e.name === "llm.thought" ? "thought" : "text"] += e.text;
    if (e.final && !draft.run) {
      // A published message is never stored, so nothing else will end it.
      this.drafts.delete(e.message_id);
      this.fold.items.push({ ...draft.reply, key: `live-${this.fold.items.length}`, writing: false });
    }
  }
}
