// A change set that needs no answer: its progress, then its outcome and the way to undo it.
import { createContext } from "preact";
import { useContext, useMemo } from "preact/hooks";
import type { Change, ChangeSet } from "../client/fold";
import { exact, plural, visible } from "../format";
import { useAction, useClient } from "../hooks";
import { AnswerRow } from "./answers";
import { Foldable, Problem } from "./basics";
import { StateMark, stateOf, verdict } from "./call";
import { ChangeRow, Effects, Exact, nameOf } from "./change";
import { ChangeList, Destination, Skipped } from "./changes";
import { Icon } from "./icon";

/** The session in which to undo, whether it has other work, and how many rows of each set can be undone. */
export const Undoing = createContext({ session: "", busy: false, undoable: new Map<string, number>() });

const statusWords = {
  ok: "done",
  failed: "failed",
  unknown: "may have happened",
  denied: "not approved",
  cancelled: "not tried",
};

function stateOfSet({ changes, waiting, ended, statuses, pause }: ChangeSet): string {
  if (ended < changes.length) return waiting > 0 || pause || askedElsewhere(changes[ended]) ? "waiting" : "running";
  return ["failed", "unknown", "ok", "denied"].find((status) => statuses[status]) ?? "cancelled";
}

/** Rows go out in order, so the next one tells whether a later card holds the set up. */
const askedElsewhere = (next?: Change) => next?.call.asked?.open;

function outcomeOf(set: ChangeSet, state: string): string {
  const single = set.changes.length === 1;
  if (state === "running" || state === "waiting")
    return single ? state : `${exact(set.ended)} of ${exact(set.changes.length)} · ${state}`;
  return Object.entries(statusWords)
    .flatMap(([status, words]) => (set.statuses[status] ? (single ? words : `${exact(set.statuses[status])} ${words}`) : []))
    .join(" · ");
}

export function OutcomeCard({ set }: { set: ChangeSet }) {
  const { proposed, changes, failure } = set;
  const single = changes.length === 1 ? changes[0] : undefined;
  const state = stateOfSet(set);
  const kinds = useMemo(() => [...new Set(proposed.rows.map((row) => row.summary))].join(", "), [proposed]);
  const failed = useMemo(() => changes.find(({ call }) => call === failure), [failure]);
  const title = single ? single.row.summary : plural(changes.length, "change");
  const summary = (
    <>
      <StateMark state={state} />
      {(proposed.undoes || proposed.continues) && <span class="chip">{proposed.undoes ? "Undo" : "Asked again"}</span>}
      <b>{visible(title)}</b>
      <span class="task">{visible(single ? (single.row.subject ?? "") : kinds)}</span>
      <small>{outcomeOf(set, state)}</small>
    </>
  );
  return (
    <section class="card call outcome" aria-label={title} aria-busy={state === "running"}>
      <Foldable class="" summary={summary}>
        {() => (
          <>
            <Destination set={set} />
            {single ? (
              <>
                <Effects change={single} edit={single.asking?.answer?.arguments} />
                <Exact change={single} edit={single.asking?.answer?.arguments} />
              </>
            ) : (
              <ChangeList set={set}>
                {(change, position) => (
                  <ChangeRow
                    key={change.row.number}
                    change={change}
                    position={position}
                    lead={<StateMark state={stateOf(change.call)} />}
                    note={noteOn(change)}
                    edit={change.asking?.answer?.arguments}
                  />
                )}
              </ChangeList>
            )}
            <Skipped set={set} />
            {set.answer && <small>It was {verdict(set.answer)}.</small>}
          </>
        )}
      </Foldable>
      <UndoButton set={set} title={title} />
      {!single && set.ended < changes.length && <progress aria-label="Changes made" value={set.ended} max={changes.length} />}
      {failed && (
        <Problem>{`${single ? "" : `${failed.row.number}. ${nameOf(failed.row)}\n`}${causeOf(failed).slice(0, 500)}`}</Problem>
      )}
    </section>
  );
}

const causeOf = ({ call: { end } }: Change) => (end?.name === "action.rejected" ? end.reason : (end?.error ?? ""));

function noteOn({ call }: Change): string | undefined {
  const state = stateOf(call);
  return Object.entries(statusWords).find(([status]) => status === state && state !== "ok")?.[1];
}

function UndoButton({ set, title }: { set: ChangeSet; title: string }) {
  const client = useClient();
  const { session, busy, undoable } = useContext(Undoing);
  const action = useAction();
  const rows = undoable.get(set.key) ?? 0;
  const text = rows < (set.statuses.ok ?? 0) ? `Undo ${exact(rows)}` : "Undo";
  return rows === 0 ? null : (
    <>
      <AnswerRow>
        <button
          aria-label={`${text}: ${title}`}
          title={busy ? "Answer or stop the session's other work first" : "Propose the reverse"}
          disabled={busy || action.busy}
          onClick={() => action.run(() => client.post("/v1/sessions/{id}/undo", { id: session }, { set_id: set.key }))}
        >
          <Icon name="undo" /> {text}
        </button>
      </AnswerRow>
      <Problem>{action.error}</Problem>
    </>
  );
}
