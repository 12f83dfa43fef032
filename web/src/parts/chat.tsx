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
import { Working } from "./progress";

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

/**
 * A card goes once it is answered, and the focus with it. This hands that to the composer, where
 * the next keys are meant to go. A card that goes while a person is typing in it hands on nothing.
 */
function useFocusAfterAnswer() {
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const chat = ref.current;
    const thread = chat?.querySelector(".thread");
    if (!chat || !thread || matchMedia("(pointer: coarse)").matches) return;
    const focused = () => (chat.getRootNode() as Document | ShadowRoot).activeElement;
    let used: Element | null = null;
    // Enter in a field clicks the form's button too.
    function note(e: Event) {
      const button = (e.target as Element).closest(".answers button, .resume");
      used = button && (thread?.contains(focused()) ? focused() : button);
    }
    thread.addEventListener("click", note, true); // before the button's own handler disables it
    thread.addEventListener("input", () => (used = null));
    const observer = new MutationObserver(() => {
      if (!used || (used.isConnected && !used.matches(":disabled"))) return;
      if (focused() === used || document.activeElement === document.body || focused()?.contains(chat))
        chat.querySelector<HTMLElement>(".composer textarea")?.focus({ preventScroll: true });
      used = null;
    });
    observer.observe(thread, { subtree: true, childList: true, attributeFilter: ["disabled"] });
    return () => observer.disconnect();
  }, []);
  return ref;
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
  const chat = useFocusAfterAnswer();
  return (
    <div class="chat" ref={chat}>
      <div class="scroll" ref={ref}>
        <div class="thread" role="log" aria-label="Conversation" onSubmit={pin}>
          <Undoing.Provider value={{ session: feed.id, busy, undoable }}>
            <Items feed={feed} transcript={feed.root} />
          </Undoing.Provider>
          {stale && <Note icon="check">The request that this link is about no longer waits.</Note>}
          {pause && <Note icon="clock">{waitingText(pause)}</Note>}
          {!pause && (status === "running" || progress) && <Working fold={feed.root.fold} answering={feed.root.answering} />}
          {status === "failed" && (
            <div class="actions">
              <button
                class="resume"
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
