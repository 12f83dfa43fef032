// Keeps a session's transcript, and those of its sub-agents, up to date.
import { useEffect, useMemo, useState } from "preact/hooks";
import { get, Refusal, sessionPath, watch } from "./api";
import type { AnyEvent } from "./events";
import type { Call } from "./fold";
import { Transcript } from "./transcript";

export class Feed {
  readonly root = new Transcript();
  state: "loading" | "live" | "reconnecting" | "missing" = "loading";
  /** Whether the past has been read. */
  loaded = false;
  /** Grows with each stored event, for views that derive much from them. */
  version = 0;
  onChange = () => {};
  private created = "";
  private children = new Map<string, Transcript>();
  private requested = new Set<string>();
  private aborter = new AbortController();

  constructor(readonly id: string) {}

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
      page = await get(`${sessionPath(id)}/log?limit=1000&after=${page.after}`, this.aborter.signal);
      pages.push(page.events);
    }
    transcript.merge(pages.flat()); // once, since it folds the whole log again
    this.version++;
    this.onChange();
  }

  async follow() {
    for (let failures = 0; !this.aborter.signal.aborted; failures++) {
      // A browser allows six connections to a server, so a tab that is out of sight gives its own up.
      while (document.hidden)
        await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
      const attempt = new AbortController();
      document.addEventListener("visibilitychange", () => attempt.abort(), { signal: attempt.signal });
      try {
        await this.read(AbortSignal.any([this.aborter.signal, attempt.signal]), () => (failures = 0));
      } catch (error) {
        if (error instanceof Refusal && error.status < 429) {
          this.close();
          this.become("missing");
        }
      }
      const failed = !attempt.signal.aborted && !this.aborter.signal.aborted;
      attempt.abort();
      if (!failed) continue;
      this.become("reconnecting");
      await new Promise((resolve) => setTimeout(resolve, Math.min(250 * 2 ** failures, 5000)));
    }
  }

  private async read(signal: AbortSignal, connected: () => void) {
    const { head, created, batches } = await watch(this.id, this.root.seq, this.created, signal);
    if (head === 0) throw new Refusal(404, "The session does not exist."); // an operator's stream would wait for it
    this.created = created;
    connected();
    this.requested.clear();
    // Nothing is drawn until the past has been read, so a long one costs one frame.
    const show = () => this.root.seq >= head && this.become("live");
    show();
    for await (const batch of batches) {
      for (const e of batch) {
        this.of(e.session_id).add(e);
        if (e.seq) this.version++;
      }
      show();
    }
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

export function useFeed(id: string): Feed {
  const feed = useMemo(() => new Feed(id), [id]);
  const [, setFrames] = useState(0);
  useEffect(() => {
    let frame = 0;
    feed.onChange = () => {
      frame ||= requestAnimationFrame(() => {
        frame = 0;
        setFrames((n) => n + 1);
      });
    };
    void feed.follow();
    return () => feed.close();
  }, [feed]);
  return feed;
}
