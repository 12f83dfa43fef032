// The card on which a person answers a change set, in a chat and in the inbox.
import { useContext, useLayoutEffect, useRef } from "preact/hooks";
import type { Change, ChangeSet } from "../client/fold";
import type { Json } from "../client/json";
import type { Answer } from "../client/types";
import { exact, plural, visible } from "../format";
import { useAction } from "../hooks";
import { useAnswer } from "./answering";
import { AnswerRow } from "./answers";
import { approversOf, MayApprove, waitsFor } from "./approvers";
import { Foldable, Problem } from "./basics";
import { verdict } from "./call";
import { Again, argumentsOf, ChangeRow, Effects, Exact, nameOf, Problems, requestOf } from "./change";
import { ChangeList, Destination, Skipped, UndoMark } from "./changes";
import { differences, Editor } from "./editor";
import { Icon } from "./icon";
import { useKeeper, useKept } from "./kept";

const risks = ["critical", "high", "medium", "low"];

/** Whether a row is still to be decided. Somebody may have answered its own request already. */
const isOpen = ({ row, asking }: Change) => !row.request_id || Boolean(asking?.open);

/** What waits for an approver is approved as it stands. */
const editable = (change: Change) => Boolean(change.asking?.open) && approversOf(change).length === 0;

/**
 * Give each set its own key, so that nothing typed or ticked for one passes to the next.
 * A lone request has no words of its own, so it shows exactly what would be sent.
 */
export function ApprovalCard({ set, lone }: { set: ChangeSet; lone?: boolean }) {
  // The asker's answer leaves the approvers' rows open. With no others, they can only withdraw.
  const mayApprove = useContext(MayApprove);
  const forOthers = (change: Change) => !mayApprove && approversOf(change).length > 0;
  const waiting = set.changes.some(forOthers) && !set.changes.some((change) => change.asking?.open && !forOthers(change));
  // A card takes one answer, so withdrawing the rest needs a new one.
  return <Card key={waiting} set={set} lone={lone} forOthers={forOthers} waiting={waiting} />;
}

interface CardProps {
  set: ChangeSet;
  lone?: boolean;
  forOthers: (change: Change) => boolean;
  waiting: boolean;
}

function Card({ set, lone, forOthers, waiting }: CardProps) {
  const { proposed, changes } = set;
  const single = changes.length === 1 ? changes[0] : undefined;
  const requests = changes.flatMap((change) => (change.asking?.open && requestOf(change)) || []);
  const allowable = new Set(requests.filter((request) => request.offers_always).map((request) => request.tool)).size;
  const risk = risks.find((level) => requests.some((request) => request.risk === level));

  // With problems, the arguments are the person's own edit, which only another edit can mend.
  const mending = single && requestOf(single)?.problems ? single : undefined;
  const [draft, kept] = [`${set.key} ${waiting} `, useKeeper()];
  const [edited, setEdited] = useKept(`${draft}row`, mending?.row.number);
  const editing = edited === undefined ? undefined : changes.find(({ row }) => row.number === edited);
  const [denying, setDenying] = useKept(`${draft}denying`, false);
  const [edits, setEdits] = useKept<Record<number, Json>>(`${draft}edits`, {});
  const [unticked, setUnticked] = useKept(`${draft}unticked`, new Set<number>());
  const [reason, setReason] = useKept(`${draft}reason`, "");
  const [always, setAlways] = useKept(`${draft}always`, false);
  const subject = single ? single.row.summary : plural(changes.length, "change");
  const { send, settled } = useAnswer(proposed.session_id, proposed.set_id, subject, denying);
  const action = useAction();
  const busy = action.busy || settled;

  const undecided = (change: Change) => isOpen(change) && !forOthers(change);
  const title = waiting ? "Waiting for an approver" : "Approval needed";

  const open = changes.filter(undecided);
  const except = open.map(({ row }) => row.number).filter((number) => unticked.has(number));
  const ticked = open.length - except.length;

  // The keyboard follows the person's own steps. A card that arrives never takes it.
  const form = useRef<HTMLFormElement>(null);
  const reader = useRef<() => Json>(null);
  const focus = useRef("");
  useLayoutEffect(() => {
    if (focus.current) form.current?.querySelector<HTMLElement>(focus.current)?.focus();
    focus.current = "";
  });
  function edit(change?: Change) {
    focus.current = change
      ? ".editor :is(input, select, textarea)"
      : `[aria-label="Edit change ${editing?.row.number}"], .answers .edit`;
    kept.forget(`${draft}editor `);
    setEdited(change?.row.number);
  }
  function deny(begin: boolean) {
    focus.current = begin ? ".reason" : ".answers .deny";
    setDenying(begin);
  }

  /** The edit that has been typed, unless it changes nothing. */
  function typedEdit(change: Change): Json | undefined {
    const typed = reader.current?.();
    return differences(argumentsOf(change), typed).length > 0 ? typed : undefined;
  }
  function save(change: Change) {
    const [next, typed] = [{ ...edits }, typedEdit(change)];
    if (typed === undefined) delete next[change.row.number];
    else next[change.row.number] = typed;
    setEdits(next);
    edit();
  }
  function reply(): Answer {
    if (waiting) return { decision: "deny" };
    if (denying) return { decision: "deny", reason };
    if (single) return { decision: "approve", always, arguments: editing && typedEdit(single) };
    return { decision: "approve", always, edits, except: except.length > 0 ? except : undefined };
  }
  function submit(e: SubmitEvent) {
    e.preventDefault();
    action.run(() => (editing && !single ? save(editing) : send(reply())));
  }

  function tick(some: Change[], label: string) {
    const numbers = some.filter(undecided).map(({ row }) => row.number);
    const on = numbers.filter((number) => !unticked.has(number)).length;
    function toggle() {
      const next = new Set(unticked);
      for (const number of numbers) next[on === numbers.length ? "add" : "delete"](number);
      setUnticked(next);
    }
    return (
      <input
        type="checkbox"
        aria-label={label}
        checked={on > 0 && on === numbers.length}
        indeterminate={on > 0 && on < numbers.length}
        disabled={numbers.length === 0 || denying || waiting}
        onChange={toggle}
        onKeyDown={(e) => e.key === "Enter" && e.preventDefault()} // which would approve
      />
    );
  }

  function submitText() {
    if (waiting) return "Withdraw";
    if (denying) return single ? "Deny the call" : `Deny all ${exact(changes.filter(isOpen).length)}`;
    if (editing) return single ? "Approve as edited" : "Save the edit";
    if (single) return "Approve";
    return ticked === changes.length ? `Approve all ${exact(ticked)}` : `Approve ${exact(ticked)} of ${exact(changes.length)}`;
  }
  const step = (text: string, onClick: () => void) => (
    <button key={text} type="button" class={text.toLowerCase()} disabled={busy} onClick={onClick}>
      {text}
    </button>
  );

  return (
    <section class="card request" aria-label={title} data-request={set.key}>
      <header>
        <Icon name={proposed.undoes ? "undo" : "shield"} />
        <h3>{proposed.undoes && !waiting ? "Approve this undo" : title}</h3>
        {proposed.path && <span class="chip">{proposed.path}</span>}
        {risk && <span class={`chip ${risk}`}>{risk} risk</span>}
      </header>
      <form class="form" ref={form} onSubmit={submit} noValidate>
        <div class="headline">
          <h4>{visible(subject)}</h4>
          {single && !lone && <UndoMark row={single.row} />}
          {single?.row.subject && <p class="thing">{visible(single.row.subject)}</p>}
          <Destination set={set} />
        </div>
        {proposed.reason && !single?.row.reason && <p class="again">{visible(proposed.reason)}</p>}
        {single && <Again row={single.row} />}
        {single && !editing && <Effects change={single} />}
        {single && !editing && (
          <Foldable class="aside" summary="Exact request" open={lone}>
            {() => <Exact change={single} />}
          </Foldable>
        )}
        {!single && (
          <div hidden={Boolean(editing)}>
            <ChangeList set={set} tick={tick}>
              {(change, position) => (
                <ChangeRow
                  key={change.row.number}
                  change={change}
                  position={position}
                  lead={tick([change], `Change ${change.row.number}, ${nameOf(change.row)}`)}
                  note={forOthers(change) ? waitsFor([change]) : noteOn(change)}
                  edit={edits[change.row.number]}
                  onEdit={editable(change) && !denying ? () => edit(change) : undefined}
                />
              )}
            </ChangeList>
          </div>
        )}
        {editing && (
          <>
            {!single && <h4>{`${editing.row.number}. ${nameOf(editing.row)}`}</h4>}
            <Editor
              schema={proposed.schemas?.[editing.row.tool]}
              value={edits[editing.row.number] ?? argumentsOf(editing)}
              draft={`${draft}editor `}
              reader={reader}
            />
            <Problems change={editing} />
          </>
        )}
        <Skipped set={set} />
        {denying && (
          <input
            class="reason"
            aria-label="Reason"
            placeholder="Tell the agent why (optional)"
            value={reason}
            onInput={(e) => setReason(e.currentTarget.value)}
          />
        )}
        {waiting && <p class="again">This {waitsFor(changes)}, and goes on when they have answered.</p>}
        {proposed.expires_at && <small>Expires at {new Date(proposed.expires_at).toLocaleString()}.</small>}
        <Problem>{action.error}</Problem>
        <AnswerRow>
          <button
            class={waiting ? undefined : denying ? "danger" : "primary"}
            disabled={busy || (ticked === 0 && !denying && !editing && !waiting)}
          >
            {submitText()}
          </button>
          {single && editable(single) && !editing && !denying && step("Edit", () => edit(single))}
          {waiting
            ? null
            : denying
              ? step("Back", () => deny(false))
              : !editing || mending
                ? step("Deny", () => deny(true))
                : step("Back", () => edit())}
          {!denying && (single || !editing) && allowable > 0 && (
            <label class="check">
              <input type="checkbox" checked={always} onChange={(e) => setAlways(e.currentTarget.checked)} /> Allow for this
              session{allowable > 1 && ` (${allowable} tools)`}
            </label>
          )}
        </AnswerRow>
      </form>
    </section>
  );
}

function noteOn({ row, asking }: Change): string | undefined {
  if (!row.request_id) return "needs no approval";
  if (!asking) return "already answered";
  return asking.open ? undefined : verdict(asking.answer);
}
