// Keeps a session's transcript, and those of its sub-agents, up to date.
import type { Client } from "./client.js";
import type { Call } from "./fold.js";
import { updates } from "./stream.js";
import { Transcript } from "./transcript.js";
import type { AnyEvent } from "./types.js";

export class Feed {
  readonly root = new Transcript();
  state: "loading" | "live" | "reconnecting" | "missing" = "loading";
  /** Whether the past has been read. */
  loaded = false;
  /** Grows with each stored event, for views that derive much from them. */
  version = 0;
  onChange = () => {};
  /** Hears each event, and whether it was stored before the feed was opened. */
  onEvent?: (e: AnyEvent, past: boolean) => void;
  private openedAt?: number;
  private children = new Map<string, Transcript>();
  private requested = new Set<string>();
  private aborter = new AbortController();

  constructor(
    private readonly client: Client,
    readonly id: string,
  ) {}

  of(session: string): Transcript {
    if (session === this.id || session === "") return this.root;
    const child = this.children.get(session) ?? new Transcript();
    this.children.set(session, child);
    return child;
  }

  /**
   * Returns a sub-agent's transcript. The stream carries only what it does from
   * now on, so this also has its log read, once for each time that it reports.
   */
  child({ child }: Call): Transcript {
    const id = child?.child ?? "";
    const key = `${id} ${child?.seq}`;
    if (!this.requested.has(key)) {
      this.requested.add(key);
      this.readLog(id).catch(() => {}); // it is asked for again on reconnecting
    }
    return this.of(id);
  }

  private async readLog(id: string) {
    const transcript = this.of(id);
    const gap = transcript.events.findIndex((e, i) => e.seq !== i + 1);
    let page = { events: [] as AnyEvent[], after: gap < 0 ? transcript.seq : gap, more: true };
    const pages = [];
    while (page.more) {
      page = await this.client.get("/v1/sessions/{id}/log", { id, limit: 1000, after: page.after }, this.aborter.signal);
      pages.push(page.events);
    }
    transcript.merge(pages.flat()); // once, since it folds the whole log again
    this.version++;
    this.onChange();
  }

  async follow() {
    let head = 0;
    try {
      for await (const update of updates(this.client, this.id, { after: this.root.seq, signal: this.aborter.signal })) {
        if (update.kind === "connected") {
          head = update.head;
          this.openedAt ??= head;
          this.requested.clear();
        }
        if (update.kind === "events") for (const e of update.events) this.add(e);
        if (update.kind === "lost") this.become("reconnecting");
        // Nothing is drawn until the past has been read, so a long one costs one frame.
        else if (this.root.seq >= head) this.become("live");
      }
    } catch {
      this.become("missing");
    }
  }

  private add(e: AnyEvent) {
    this.onEvent?.(e, this.root.seq < (this.openedAt ?? 0));
    this.of(e.session_id).add(e);
    if (e.seq) this.version++;
  }

  private become(state: Feed["state"]) {
    this.state = state;
    this.loaded ||= state === "live";
    this.onChange();
  }

  close() {
    this.aborter.abort();
  }
}
