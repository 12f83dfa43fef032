import { useContext, useMemo } from "preact/hooks";
import { Fold, isOpen, setOf } from "../client/fold";
import type { Inbox } from "../client/types";
import { ago } from "../format";
import { ApprovalCard } from "../parts/approval";
import { MayApprove } from "../parts/approvers";
import { Asker, Empty, Page, Problem } from "../parts/basics";
import { RequestCard } from "../parts/request";
import { linkTo } from "../route";
import { Answered, nameOf } from "./answered";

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
      item.kind === "request" && <RequestCard key={item.key} asking={item} />
    ),
  );
}

export function InboxView({ inbox, error, approves }: { inbox?: Inbox; error?: string; approves?: boolean }) {
  const mayApprove = useContext(MayApprove);
  const reader = useContext(Asker);
  return (
    <Page title="Inbox">
      <Problem>{error}</Problem>
      {inbox?.waiting.length === 0 && (
        <Empty icon="inbox" title="Nothing waits for you">
          Approvals and questions from every session appear here.
        </Empty>
      )}
      {inbox?.waiting.map(({ session, asker, ...open }) => (
        <section key={session.id} class="thread waiting-session">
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
      {inbox?.more && <p class="muted">Older requests appear as you answer these.</p>}
      {approves && <Answered />}
    </Page>
  );
}
