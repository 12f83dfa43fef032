// "Try again from here": a fork of the session, with other words or another model.
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { client } from "../api";
import { newID } from "../client/client";
import type { Feed } from "../client/feed";
import type { AnyEvent, Named, SessionInfo } from "../client/types";
import { useAction, useGet, useThrottled } from "../hooks";
import { Problem } from "../parts/basics";
import { Icon } from "../parts/icon";
import { useKeeper, useKept } from "../parts/kept";
import { LaterWrites } from "../parts/progress";
import { linkTo } from "../route";

const keyOf = (event: AnyEvent) => `retry ${event.session_id} ${event.seq} `;

interface Props {
  feed: Feed;
  event: AnyEvent;
}

/** Give each event its own key. */
export function Retry({ feed, event }: Props) {
  const [open, setOpen] = useKept(`${keyOf(event)}open`, false);
  const [asked, setAsked] = useState(false);
  const opener = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => void (asked && opener.current?.focus()), [open]);
  if (open) return <RetryForm feed={feed} event={event} focus={asked} onClose={() => (setAsked(true), setOpen(false))} />;
  return (
    <button ref={opener} class="retry" onClick={() => (setAsked(true), setOpen(true))}>
      <Icon name="fork" /> Try again from here
    </button>
  );
}

function RetryForm({ feed, event, focus, onClose }: Props & { focus: boolean; onClose: () => void }) {
  const { session_id: id, seq = 0 } = event;
  const message: Named<"message.text"> | undefined = event.name === "message.text" ? event : undefined;
  const preview = useGet("/v1/sessions/{id}/fork", { id, at: seq }, useThrottled(feed.version, 1000)); // the session may write meanwhile
  const kept = useKeeper();
  const [text, setText] = useKept(`${keyOf(event)}text`, message?.text ?? "");
  const [model, setModel] = useKept(`${keyOf(event)}model`, "");
  // A second try, after a failure, makes no second fork and sends nothing twice.
  const made = useMemo(() => ({ fork: undefined as SessionInfo | undefined, input: newID("in_") }), [text, model]);
  const action = useAction();
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    if (!focus) return;
    form.current?.querySelector<HTMLElement>("textarea, [type=button]")?.focus();
    form.current?.scrollIntoView({ block: "nearest" });
  }, []);

  async function retry() {
    // A message's files come before its text, so an edit keeps them.
    const edited = message && text !== message.text;
    const fork = (made.fork ??= await client.post("/v1/sessions/{id}/fork", { id }, { at: edited ? seq - 1 : seq, model }));
    if (edited) await client.send(fork.id, { id: made.input, text, schema: message.schema });
    // With nothing left to do, a run would only count as a request.
    else if (fork.status !== "idle") await client.post("/v1/sessions/{id}/resume", { id: fork.id });
    kept.forget(keyOf(event));
    location.hash = linkTo(fork.id);
  }

  const { later, models = [] } = preview.value ?? {};
  return (
    <form
      ref={form}
      class="card form retrying"
      aria-label="Try again from here"
      onSubmit={(e) => (e.preventDefault(), action.run(retry))}
    >
      {message && (
        <label class="field">
          <span>Your message</span>
          <textarea required rows={3} value={text} onInput={(e) => setText(e.currentTarget.value)} />
        </label>
      )}
      {models.length > 0 && (
        <label class="field">
          <span>Model</span>
          <select value={model} onChange={(e) => setModel(e.currentTarget.value)}>
            <option value="">The agent's own</option>
            {models.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
      )}
      {later && <LaterWrites text={later.text} />}
      <small>{preview.value && !later && "Nothing was changed after this point. "}This session stays as it is.</small>
      <Problem>{action.error ?? preview.error}</Problem>
      <div class="actions">
        <button class="primary" disabled={!preview.value || action.busy || (message && !text.trim())}>
          Try again in a new session
        </button>
        <button type="button" onClick={onClose}>
          Cancel
        </button>
      </div>
    </form>
  );
}
