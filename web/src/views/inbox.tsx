import { useContext, useEffect, useMemo, useState } from "preact/hooks";
import { Fold, isOpen, setOf, type Asking } from "../client/fold";
import type { Inbox, Result } from "../client/types";
import { ago, plural } from "../format";
import { useGet } from "../hooks";
import { ApprovalCard } from "../parts/approval";
import { MayApprove } from "../parts/approvers";
import { Asker, Empty, Page, Problem } from "../parts/basics";
import { RequestCard } from "../parts/request";
import { staleness, type Polled } from "../polling";
import { linkTo } from "../route";
import { Answered, nameOf } from "./answered";

const eventsBack = 100;

/** A form that is asked again begins with what was refused, which only the events before it tell. */
function Asked({ asking }: { asking: Asking }) {
  const { name, session_id: id, seq = 0, call_id } = asking.request;
  const isForm = name === "input.requested" && Boolean(call_id);
  const limit = Math.min(seq, eventsBack);
  const { value, error } = useGet("/v1/sessions/{id}/log", isForm && { id, after: seq - limit, limit });
  const refused = useMemo(() => {
    const fold = new Fold();
    for (const e of value?.events ?? []) fold.add(e);
    return fold.waiting.get(asking.key)?.refused;
  }, [value]);
  if (!isForm) return <RequestCard asking={asking} />;
  return value || error ? <RequestCard asking={{ ...asking, refused }} /> : null;
}

function Cards({ requests, changes }: Omit<Inbox["waiting"][number], "session">) {
  const items = useMemo(() => {
    const fold = new Fold();
    for (const set of changes ?? []) {
      fold.add(set);
      for (const request of requests) if (setOf(request) === set.set_id) fold.add(request);
    }
    for (const request of requests) if (!setOf(request)) fold.add(request);
    return fold.items.filter(isOpen);
  }, [requests, changes]);
  return items.map((item) =>
    item.kind === "set" ? (
      <ApprovalCard key={item.key} set={item} />
    ) : (
      item.kind === "request" && <Asked key={item.key} asking={item} />
    ),
  );
}

export function InboxView({ summary, approves }: { summary: Polled<Result<"get", "/v1/inbox/summary">>; approves?: boolean }) {
  // The last cursor is this page's, and the others are the way back.
  const [cursors, setCursors] = useState<string[]>([]);
  const [attempt, setAttempt] = useState(0);
  const { value: inbox, error } = useGet("/v1/inbox", { cursor: cursors.at(-1) }, `${summary.value?.version} ${attempt}`);
  const newer = () => setCursors(cursors.slice(0, -1));
  const older = (next: string) => setCursors(cursors.includes(next) ? cursors : [...cursors, next]);
  useEffect(() => void (error && setAttempt(attempt + 1)), [summary.at]);
  useEffect(() => void (inbox?.waiting.length === 0 && cursors.length > 0 && newer()), [inbox]);
  useEffect(() => document.querySelector("main .scroll")?.scrollTo(0, 0), [cursors.length]);
  const problem = staleness(summary) ?? error;
  const mayApprove = useContext(MayApprove);
  const reader = useContext(Asker);
  return (
    <Page title="Inbox">
      {problem && (
        <div class="pinned">
          <Problem>{problem}</Problem>
        </div>
      )}
      {!problem && summary.value?.sessions === 0 && inbox?.waiting.length === 0 && (
        <Empty icon="inbox" title="Nothing waits for you">
          Approvals and questions from every session appear here.
        </Empty>
      )}
      {inbox?.waiting.map(({ session, asker, ...open }) => (
        <section key={`${session.id} ${Boolean(asker)}`} class="thread waiting-session">
          <h2>
            {asker ? `${nameOf(asker)} asks` : <a href={linkTo(session.id)}>{session.title ?? session.id}</a>}{" "}
            <small>{ago(session.updated)}</small>
          </h2>
          <MayApprove.Provider value={mayApprove || Boolean(asker)}>
            <Asker.Provider value={asker ?? reader}>
              <Cards {...open} />
            </Asker.Provider>
          </MayApprove.Provider>
        </section>
      ))}
      {(inbox?.next ?? cursors.length > 0) && (
        <nav class="pager" aria-label="Pages">
          <button disabled={cursors.length === 0} onClick={newer}>
            Newer
          </button>
          <button disabled={!inbox?.next} onClick={() => inbox?.next && older(inbox.next)}>
            Older
          </button>
          <small>
            Page {cursors.length + 1} · {plural(summary.value?.sessions ?? 0, "session")} in all
          </small>
        </nav>
      )}
      {approves && !problem && <Answered />}
    </Page>
  );
}
