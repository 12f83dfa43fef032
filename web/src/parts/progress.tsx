// What a chat says while it works, and when a request has ended.
import type { Fold } from "../client/fold";
import type { Named } from "../client/types";
import { visible } from "../format";
import { usePulse } from "../hooks";
import { Note, Problem } from "./basics";
import { Icon } from "./icon";

/** A step that is over sooner needs no clock. */
const quietSeconds = 3;

function elapsed(since?: string): string {
  const seconds = Math.floor((Date.now() - Date.parse(since ?? "")) / 1000);
  if (!(seconds >= quietSeconds)) return "";
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

function doing({ progress, stopping, writing, attempt }: Fold, answering: boolean): string {
  if (stopping) return writing.size > 0 ? "Stopping… A change is already on its way, and may still happen." : "Stopping…";
  if (progress) return progress.text;
  if (answering || attempt === 0) return "Working…";
  return attempt > 1 ? `Asking the model again, attempt ${attempt}…` : "Waiting for the model…";
}

export function Working({ fold, answering }: { fold: Fold; answering: boolean }) {
  usePulse(1000);
  const { status, progress, stepBegan } = fold;
  const running = status === "running";
  return (
    <p class="note">
      {running && <span class="mark running" />}
      <span>{doing(fold, answering)}</span>
      {running && <small role="timer">{elapsed(stepBegan)}</small>}
      {progress?.total ? <progress value={progress.progress ?? 0} max={progress.total} /> : null}
    </p>
  );
}

/** A sub-agent's writes are on its parent's receipt. */
export function Ending({ end, root }: { end: Named<"agent.stopped">; root: boolean }) {
  const { receipt } = end;
  const doubtful = receipt?.changes?.some((change) => change.unknown);
  return (
    <>
      {end.status === "failed" && <Problem>{end.error}</Problem>}
      {end.status === "stopped" && <Note icon="stop">Stopped</Note>}
      {receipt && root && (
        <p class={doubtful ? "note receipt again" : "note receipt"} role="note" aria-label="Receipt">
          <Icon name={doubtful ? "alert" : "receipt"} />
          <span>
            {visible(receipt.text)}
            {doubtful && " Check before you ask for it again."}
          </span>
        </p>
      )}
    </>
  );
}

export function ForkMark({ event: { model, later } }: { event: Named<"session.forked"> }) {
  return (
    <div class="forked">
      <Note icon="fork">{`Forked here from another session${model ? `, to ask ${model}` : ""}`}</Note>
      {later && <LaterWrites text={later.text} />}
    </div>
  );
}

export function LaterWrites({ text }: { text: string }) {
  return (
    <p class="again">
      What was done after this point stands, and can be undone only in the first session. <b>{visible(text)}</b>
    </p>
  );
}
