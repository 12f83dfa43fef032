import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { Feed } from "../client/feed";
import { isOpen } from "../client/fold";
import type { About } from "../client/types";
import { useAction, useClient, useGet } from "../hooks";
import { Note, Problem } from "./basics";
import { waitingText } from "./call";
import { Composer } from "./composer";
import { Items } from "./items";
import { Undoing } from "./outcome";

/** Keeps the end in view as the content grows, unless the person has scrolled up. */
function usePinnedScroll() {
  const ref = useRef<HTMLDivElement>(null);
  const pinned = useRef(true);
  useLayoutEffect(() => {
    const box = ref.current;
    if (!box?.firstElementChild) return;
    let last = 0;
    const follow = () => pinned.current && (box.scrollTop = box.scrollHeight);
    box.addEventListener("scroll", () => {
      pinned.current = box.scrollHeight - box.scrollTop - box.clientHeight < 40 || (pinned.current && box.scrollTop >= last);
      last = box.scrollTop;
    });
    // What a person unfolds should stay where it is.
    box.addEventListener("click", (e) => (pinned.current &&= !(e.target as Element).closest(".summary, .link")));
    const observer = new ResizeObserver(follow);
    observer.observe(box);
    observer.observe(box.firstElementChild);
    return () => observer.disconnect();
  }, []);
  return { ref, pin: () => (pinned.current = true), unpin: () => (pinned.current = false) };
}

export function Chat({ feed, about, request, focus }: { feed: Feed; about: About; request?: string; focus?: boolean }) {
  const client = useClient();
  const { status, progress, pause, settledAt } = feed.root.fold;
  const busy = ["running", "waiting", "sleeping"].includes(status);
  const past = useGet("/v1/sessions/{id}/changes", settledAt > 0 && { id: feed.id }, settledAt).value;
  const undoable = useMemo(() => new Map(past?.changes.map((set) => [set.set_id, set.undoable])), [past]);
  const { ref, pin, unpin } = usePinnedScroll();
  // Judged as the link is opened, so that a person's own answer is no news to them.
  const stale = useMemo(() => request && !feed.root.fold.items.some((item) => item.key === request && isOpen(item)), [request]);
  useLayoutEffect(() => {
    const card = request && ref.current?.querySelector(`[data-request="${CSS.escape(request)}"]`);
    if (!card) return;
    unpin();
    card.scrollIntoView();
  }, [request]);
  const action = useAction();
  return (
    <div class="chat">
      <div class="scroll" ref={ref}>
        <div class="thread" role="log" aria-label="Conversation" onSubmit={pin}>
          <Undoing.Provider value={{ session: feed.id, busy, undoable }}>
            <Items feed={feed} transcript={feed.root} />
          </Undoing.Provider>
          {stale && <Note icon="check">The request that this link is about no longer waits.</Note>}
          {pause && <Note icon="clock">{waitingText(pause)}</Note>}
          {!pause && (status === "running" || progress) && (
            <p class="note">
              {status === "running" && <span class="mark running" />}
              <span>{progress?.text ?? "Working…"}</span>
              {progress?.total ? <progress value={progress.progress ?? 0} max={progress.total} /> : null}
            </p>
          )}
          {status === "failed" && (
            <div class="actions">
              <button
                disabled={action.busy}
                onClick={() => action.run(() => client.post("/v1/sessions/{id}/resume", { id: feed.id }))}
              >
                Try again
              </button>
              <Problem>{action.error}</Problem>
            </div>
          )}
        </div>
      </div>
      <Composer session={feed.id} about={about} draft={feed.id} stoppable={busy} focus={focus} onSent={pin} />
    </div>
  );
}
