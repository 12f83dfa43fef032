// What waits for a person, in a chat and in the inbox.
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { answer, Refusal, type Answer } from "../api";
import type { Named, Request } from "../events";
import { messageOf, useAction } from "../hooks";
import { parseExact, pretty } from "../json";
import { AnswerRow } from "./answers";
import { Code, Foldable, Operation, Problem, TargetView } from "./basics";
import { SchemaForm } from "./form";
import { Icon } from "./icon";
import { notify } from "./notices";

/** Give each request its own key, so that nothing typed or ticked for one passes to the next. */
export function RequestCard({ request }: { request: Request }) {
  const approval = request.name === "approval.requested";
  const title = approval ? "Approval needed" : "Your input is needed";
  return (
    <section class="card request" aria-label={title}>
      <header>
        <Icon name={approval ? "shield" : "question"} />
        <h3>{title}</h3>
        {request.path && <span class="chip">{request.path}</span>}
        {approval && request.risk && <span class={`chip ${request.risk}`}>{request.risk} risk</span>}
      </header>
      {approval ? <Approval request={request} /> : <Question request={request} />}
    </section>
  );
}

/**
 * Sends a card's one answer. The card goes as soon as anybody has answered, so an
 * answer that did not count, or a denial that came too late to send, is told in a notice.
 */
function useAnswer(request: Request, denying = false) {
  const [settled, setSettled] = useState(false);
  const card = useRef({ denying, sent: false, gone: false }).current;
  card.denying = denying;
  const subject = request.tool || "the question";

  useEffect(() => {
    const view = location.hash;
    return () => {
      card.gone = true;
      if (card.denying && !card.sent && location.hash === view)
        notify(`You did not deny ${subject}: the request was answered or withdrawn first. Its session shows what came of it.`);
    };
  }, []);

  async function send(reply: Answer) {
    card.sent = true;
    try {
      await answer(request, reply);
    } catch (error) {
      const lost = error instanceof Refusal && [404, 409].includes(error.status);
      if (!lost && !card.gone) {
        card.sent = false;
        throw error;
      }
      const what = reply.decision === "deny" ? "denial of" : "answer to";
      notify(
        `Your ${what} ${subject} ${error instanceof Refusal ? "did not count" : "may not have counted"}: ${messageOf(error)}`,
      );
    }
    setSettled(true);
  }
  return { send, settled };
}

function Approval({ request }: { request: Named<"approval.requested"> }) {
  // With problems, the arguments are the person's own edit, which only another edit can mend.
  const problems = request.problems ?? [];
  const first = problems.length > 0 ? "edit" : "review";
  const shown = pretty(request.arguments ?? {});
  const [mode, setMode] = useState<"review" | "edit" | "deny">(first);
  const [edited, setEdited] = useState(shown);
  const [reason, setReason] = useState("");
  const [always, setAlways] = useState(false);
  const { send, settled } = useAnswer(request, mode === "deny");
  const action = useAction();
  const busy = action.busy || settled;

  // A card that arrives never takes the keyboard from what the person is typing.
  const form = useRef<HTMLFormElement>(null);
  const switched = useRef(false);
  useLayoutEffect(() => {
    if (switched.current) form.current?.querySelector<HTMLElement>(":scope > :is(textarea, input)")?.focus();
    switched.current = true;
  }, [mode]);

  function decide(e: SubmitEvent) {
    e.preventDefault();
    action.run(() => {
      const reply: Answer = mode === "deny" ? { decision: "deny", reason } : { decision: "approve", always };
      return send(mode === "edit" ? { ...reply, arguments: parseExact(edited) } : reply);
    });
  }
  const switchTo = (next: typeof mode, text: string) => (
    <button key={text} type="button" disabled={busy} onClick={() => setMode(next)}>
      {text}
    </button>
  );

  return (
    <form class="form" ref={form} onSubmit={decide}>
      <p class="subject">
        <b class="mono">{request.tool}</b> <Operation value={request.operation} />
      </p>
      <TargetView target={request.target} />
      {request.reason && (
        <p class="again">
          <b>Asked again:</b> {request.reason}
        </p>
      )}
      {mode === "edit" ? (
        <textarea
          class="mono"
          aria-label="Arguments"
          rows={Math.min(edited.split("\n").length + 1, 16)}
          spellcheck={false}
          value={edited}
          onInput={(e) => setEdited(e.currentTarget.value)}
        />
      ) : (
        <Code whole text={request.preview ?? shown} json={!request.preview} />
      )}
      <Problem>{problems.map((p) => (p.path ? `${p.path}: ${p.message}` : p.message)).join("\n")}</Problem>
      {mode === "deny" && (
        <input
          aria-label="Reason"
          placeholder="Tell the agent why (optional)"
          value={reason}
          onInput={(e) => setReason(e.currentTarget.value)}
        />
      )}
      {request.expires_at && <small>Expires at {new Date(request.expires_at).toLocaleString()}.</small>}
      <Problem>{action.error}</Problem>
      <AnswerRow>
        <button
          class={mode === "deny" ? "danger" : "primary"}
          disabled={busy || (problems.length > 0 && mode === "edit" && edited === shown)}
        >
          {{ review: "Approve", edit: "Approve as edited", deny: "Deny the call" }[mode]}
        </button>
        {mode === "review" && switchTo("edit", "Edit")}
        {mode === first ? switchTo("deny", "Deny") : switchTo(first, "Back")}
        {mode !== "deny" && request.offers_always && (
          <label class="check">
            <input type="checkbox" checked={always} onChange={(e) => setAlways(e.currentTarget.checked)} /> Allow for this session
          </label>
        )}
      </AnswerRow>
    </form>
  );
}

function Question({ request }: { request: Named<"input.requested"> }) {
  const { send, settled } = useAnswer(request);
  const action = useAction();
  const busy = action.busy || settled;
  return (
    <>
      <p class="plain">{request.message}</p>
      {request.kind !== "question" && request.arguments && (
        <Foldable class="aside" summary={`Arguments of ${request.tool}`}>
          {() => <Code json text={pretty(request.arguments)} />}
        </Foldable>
      )}
      <SchemaForm
        schema={request.schema}
        disabled={busy}
        onSubmit={(value, files) => send({ decision: "approve", value, files })}
      >
        <button type="button" disabled={busy} onClick={() => action.run(() => send({ decision: "deny" }))}>
          Decline
        </button>
      </SchemaForm>
      <Problem>{action.error}</Problem>
    </>
  );
}
