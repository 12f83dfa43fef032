import { isOwn, type Call, type Pause } from "../client/fold";
import { asObject, asText, pretty } from "../client/json";
import type { Named } from "../client/types";
import { clock, duration, exact, plural, size } from "../format";
import { Code, Foldable, Operation, Problem } from "./basics";
import { Download } from "./file";
import { Icon } from "./icon";
import { LongList } from "./list";

export function stateOf(call: Call): string {
  if (call.end) return call.end.name === "action.rejected" ? "rejected" : call.end.status;
  if (call.asked?.open || call.pause || call.inner?.set?.waiting || call.child?.phase === "waiting") return "waiting";
  return call.started || call.child ? "running" : "queued";
}

export function StateMark({ state }: { state: string }) {
  const icon =
    state === "ok" ? "check" : state === "waiting" || state === "queued" ? "clock" : state === "unknown" ? "question" : "close";
  return (
    <span class={`mark ${state}`} role="img" aria-label={state}>
      {state !== "running" && <Icon name={icon} />}
    </span>
  );
}

/** Says what became of a request that no longer waits. */
export function verdict(answer?: Named<"request.answered">, question = false): string {
  if (!answer) return "withdrawn";
  if (answer.decision === "deny") return `denied by ${answer.by}`;
  if (question) return `answered by ${answer.by}`;
  return `${answer.arguments ? "edited and " : ""}approved by ${answer.by}${answer.allow_tool ? " for the session" : ""}`;
}

export const waitingText = ({ until, reason }: Pause) => `Waiting until ${clock(until)}${reason ? `: ${reason}` : ""}`;

export function CallCard({ call }: { call: Call }) {
  const { asked, inner } = call;
  const state = stateOf(call);
  const { code } = asObject(call.arguments);
  const program = call.tool === "run_program" && typeof code === "string";
  const ran = call.end?.name === "action.completed" && call.started && !inner && duration(call.end.duration_ms);
  const approved = asked?.answer?.decision === "approve" && asked.request.name === "approval.requested";
  const all = inner && plural(inner.calls.length, "call");
  const made = inner && inner.ended < inner.calls.length ? `${exact(inner.ended)} of ${all}` : all;
  const summary = (
    <>
      <StateMark state={state} />
      {program ? <b>Program</b> : <b class="mono">{call.tool}</b>}
      {call.operation ? (
        <Operation value={call.operation} />
      ) : (
        <span class="operation">{program ? "" : asText(call.arguments).slice(0, 200)}</span>
      )}
      <small aria-live="off">
        {[made, call.rehearsal && "rehearsal", approved && "approved", state !== "ok" && state, ran].filter(Boolean).join(" · ")}
      </small>
    </>
  );
  return (
    <Foldable class="card call" summary={summary} open={program || (Boolean(call.by) && !isOwn(call, "undo"))}>
      {() => (
        <>
          {!program && <h4 class="label">Arguments</h4>}
          {program ? <Code text={code.trim()} /> : <Code json text={pretty(call.arguments ?? {})} />}
          {asked && !asked.open && (
            <small>The request was {verdict(asked.answer, asked.request.name === "input.requested")}.</small>
          )}
          {inner && (
            <Foldable class="aside" summary="Calls">
              {() => (
                <div class="long calls" role="list" aria-label="Calls" aria-live="off">
                  <LongList items={inner.calls} height={40}>
                    {(each) => (
                      <div key={each.key} role="listitem">
                        <CallCard call={each} />
                      </div>
                    )}
                  </LongList>
                </div>
              )}
            </Foldable>
          )}
          {call.end && <Result end={call.end} />}
        </>
      )}
    </Foldable>
  );
}

export function Result({ end }: { end: NonNullable<Call["end"]> }) {
  if (end.name === "action.rejected")
    return <Problem>{[end.reason, ...(end.problems ?? []).map((p) => `${p.path}: ${p.message}`)].join("\n")}</Problem>;
  const text = typeof end.result === "string";
  return (
    <>
      <h4 class="label">Result</h4>
      <Problem>{end.error}</Problem>
      {end.result !== undefined && <Code json={!text} text={text ? asText(end.result) : pretty(end.result)} />}
      {end.blob && (
        <>
          <Code text={end.shown ?? ""} />
          <div class="actions">
            <small>This is what the model read. The whole result is {size(end.size)}.</small>
            <Download session={end.session_id} seq={end.seq} name={`${end.tool}.json`} />
          </div>
        </>
      )}
    </>
  );
}
