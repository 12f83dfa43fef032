// What came of the requests that an approver has answered.
import { useState } from "preact/hooks";
import { pretty } from "../client/json";
import type { Schemas } from "../client/types";
import { ago, visible } from "../format";
import { useGet, usePulse } from "../hooks";
import { Asker, Code, Foldable, Problem, TargetView } from "../parts/basics";

type Item = Schemas["AnsweredRequest"];

export const nameOf = (person: Schemas["Person"]) => visible(person.name ?? person.id ?? "somebody");

const outcomes = { ok: "done", failed: "failed", denied: "not run", cancelled: "not run", unknown: "outcome unknown" };

function verdict({ answer, outcome }: Item): string {
  if (!answer) return "Withdrawn";
  if (answer.decision === "deny") return `Denied by ${nameOf(answer)}`;
  return `Approved by ${nameOf(answer)}: ${outcome ? outcomes[outcome] : "under way"}`;
}

const page = 20;

export function Answered() {
  const [limit, setLimit] = useState(page);
  const { value, error } = useGet("/v1/inbox/answered", { limit }, usePulse(3000));
  if (!value?.items.length) return <Problem>{error}</Problem>;
  return (
    <section class="thread answered" aria-label="Answered">
      <h2>Answered</h2>
      {value.items.map((item) => {
        const { request, row } = item;
        const summary = (
          <span>
            <b>{visible([row?.summary ?? request.tool, row?.subject].filter(Boolean).join(": "))}</b>{" "}
            <small>
              for {nameOf(item.asker)}, {ago(request.time ?? "")}
            </small>{" "}
            <span class="chip">{verdict(item)}</span>
          </span>
        );
        return (
          <Foldable key={request.request_id} class="aside" summary={summary}>
            {() => (
              <>
                <Asker.Provider value={item.asker}>
                  <TargetView target={request.target} place={row?.place} />
                </Asker.Provider>
                {item.answer?.reason && <p class="plain">{visible(item.answer.reason)}</p>}
                <Code json={!request.preview} text={request.preview ?? pretty(request.arguments)} />
              </>
            )}
          </Foldable>
        );
      })}
      {value.next && limit < 1000 && (
        <button class="link" onClick={() => setLimit(limit + page)}>
          Older requests
        </button>
      )}
    </section>
  );
}
