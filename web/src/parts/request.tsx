// A request that is in no change set, in a chat and in the inbox.
import { useMemo } from "preact/hooks";
import type { Asking, ChangeSet } from "../client/fold";
import { asList, asObject, pretty, type Json } from "../client/json";
import type { Named } from "../client/types";
import { useAction } from "../hooks";
import { useAnswer } from "./answering";
import { AnswerRow } from "./answers";
import { ApprovalCard } from "./approval";
import { Code, Foldable, Note, Problem } from "./basics";
import { SchemaForm } from "./form";
import { Icon } from "./icon";
import { labelOf } from "./labels";
import { isWebAddress, SignInLink } from "./signin";

/** Give each request its own key, so that nothing typed or ticked for one passes to the next. */
export function RequestCard({ asking }: { asking: Asking }) {
  const { request } = asking;
  const set = useMemo(() => request.name === "approval.requested" && setOfOne(asking, request), [asking]);
  if (request.name === "approval.requested") return set && <ApprovalCard set={set} lone />;
  if (request.for_page) return <PageCall request={request} />;
  const title = request.kind === "sign_in" ? "Sign-in needed" : "Your input is needed";
  return (
    <section class="card request" aria-label={title} data-request={asking.key}>
      <header>
        <Icon name="question" />
        <h3>{title}</h3>
        {request.path && <span class="chip">{request.path}</span>}
      </header>
      <Question request={request} refused={asking.refused} />
    </section>
  );
}

/** Lets a read that asks, or a request from before there were sets, use their card. */
function setOfOne(asking: Asking, request: Named<"approval.requested">): ChangeSet {
  const row = { ...request, number: 1, summary: request.tool };
  return {
    kind: "set",
    key: asking.key,
    proposed: { ...request, name: "changes.proposed", set_id: request.request_id, rows: [row], reason: undefined },
    changes: [{ row, asking, call: { kind: "call", key: request.call_id, tool: request.tool } }],
    waiting: 1,
    ended: 0,
    statuses: {},
  };
}

/** A call to a page's tool. The page answers it by itself, if it is still open. */
function PageCall({ request }: { request: Named<"input.requested"> }) {
  const { send, settled } = useAnswer(request.session_id, request.request_id, request.tool);
  const action = useAction();
  return (
    <div class="actions" data-request={request.request_id}>
      <Note icon="clock">Waiting for the page to run {request.tool}</Note>
      <AnswerRow>
        <button disabled={action.busy || settled} onClick={() => action.run(() => send({ decision: "deny" }))}>
          Skip
        </button>
      </AnswerRow>
      <Problem>{action.error}</Problem>
    </div>
  );
}

/** Whether a request is for fields that its call can do without. */
const isOptional = ({ kind, schema }: Named<"input.requested">) =>
  kind === "fields" && asList(asObject(schema).required).length === 0;

/** errand's own words for a call's fields name them as the API does. */
export function questionOf(request: Named<"input.requested">): string {
  if (request.kind !== "fields") return request.message;
  const names = Object.keys(asObject(asObject(request.schema).properties)).map((name) => labelOf(name).toLowerCase());
  return `${request.tool} ${isOptional(request) ? "can also take" : "needs"} this from you: ${names.join(", ")}.`;
}

function Question({ request, refused }: { request: Named<"input.requested">; refused?: Json }) {
  const { send, settled } = useAnswer(request.session_id, request.request_id, request.tool || "the question");
  const action = useAction();
  const busy = action.busy || settled;
  const form = (
    <>
      <SchemaForm
        schema={request.schema}
        draft={`${request.request_id} `}
        initial={refused}
        disabled={busy}
        onSubmit={(value, files) => send({ decision: "approve", value, files })}
      >
        {isOptional(request) && (
          <button type="button" disabled={busy} onClick={() => action.run(() => send({ decision: "approve", value: {} }))}>
            Go on without
          </button>
        )}
        <button type="button" disabled={busy} onClick={() => action.run(() => send({ decision: "deny" }))}>
          {request.kind === "fields" ? "Cancel the call" : "Decline"}
        </button>
      </SchemaForm>
      <Problem>{action.error}</Problem>
    </>
  );
  if (request.kind === "sign_in" && isWebAddress(request.url)) return <SignInLink request={request} form={form} />;
  return (
    <>
      <p class="plain">{questionOf(request)}</p>
      {request.kind !== "question" && request.arguments && (
        <Foldable class="aside" summary={`Arguments of ${request.tool}`}>
          {() => <Code json text={pretty(request.arguments)} />}
        </Foldable>
      )}
      {form}
    </>
  );
}
