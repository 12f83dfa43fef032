import { useState } from "preact/hooks";
import { client } from "../api";
import type { Schemas } from "../client/types";
import { plural, visible } from "../format";
import { useAction, useGet, usePulse } from "../hooks";
import { Empty, Page, Problem } from "../parts/basics";
import { Icon } from "../parts/icon";
import { linkTo } from "../route";

type Schedule = Schemas["Schedule"];
type Run = Schedule["runs"][number];

export function Schedules() {
  // The cursors that led to this page, so that there is a way back.
  const [cursors, setCursors] = useState<string[]>([]);
  const { value, error } = useGet("/v1/schedules", { limit: 25, cursor: cursors.at(-1) }, usePulse(5000));
  const next = value?.next;
  return (
    <Page title="Schedules">
      <Problem>{error}</Problem>
      {value?.schedules.length === 0 && (
        <Empty icon="clock" title="Nothing is scheduled">
          Schedules come from errand.yaml, or from asking an agent that has the built-in “schedules”.
        </Empty>
      )}
      {value?.schedules.map((schedule) => (
        <ScheduleCard key={schedule.id} schedule={schedule} />
      ))}
      <div class="actions">
        {cursors.length > 0 && <button onClick={() => setCursors(cursors.slice(0, -1))}>Previous</button>}
        {next && <button onClick={() => setCursors([...cursors, next])}>More</button>}
      </div>
    </Page>
  );
}

// In the reader's own zone, which is named since the schedule's may be another.
const clock = new Intl.DateTimeFormat(undefined, {
  weekday: "short",
  day: "numeric",
  month: "short",
  year: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
  timeZoneName: "short",
});

const Time = ({ at }: { at: string }) => <time dateTime={at}>{clock.format(new Date(at))}</time>;

const fewRuns = 3;

function ScheduleCard({ schedule: s }: { schedule: Schedule }) {
  const action = useAction();
  const [all, setAll] = useState(false);
  const erase = () =>
    confirm(`Delete the schedule “${s.name}”?`) && action.run(() => client.delete("/v1/schedules/{id}", { id: s.id }));
  return (
    <section class="card schedule" aria-label={s.name}>
      <header>
        <h2>{s.name}</h2>
        {s.paused && <span class="chip waiting">Paused</span>}
        <small class="muted">{s.declared ? "from the settings" : s.owner && `by ${s.owner}`}</small>
        <button
          disabled={action.busy}
          onClick={() => action.run(() => client.post(`/v1/schedules/{id}/${s.paused ? "resume" : "pause"}`, { id: s.id }))}
        >
          {s.paused ? "Resume" : "Pause"}
        </button>
        {!s.declared && (
          <button class="icon" aria-label="Delete" title="Delete" disabled={action.busy} onClick={erase}>
            <Icon name="trash" />
          </button>
        )}
      </header>
      <Problem>{action.error}</Problem>
      <dl>
        <dt>When</dt>
        <dd>{s.when}</dd>
        <dt>{s.recipe ? "Runs" : "Asks"}</dt>
        <dd class={s.recipe ? "mono" : undefined}>
          {visible(s.text ?? `${s.recipe} ${s.input ? JSON.stringify(s.input) : ""}`)}
        </dd>
        <dt>Next</dt>
        <dd>{s.next ? <Time at={s.next} /> : "–"}</dd>
        <dt>Last</dt>
        <dd>
          {s.runs.length === 0 && "It has not run yet."}
          {s.runs.slice(0, all ? undefined : fewRuns).map((run) => (
            <RunLine key={run.due} run={run} />
          ))}
          {!all && s.runs.length > fewRuns && (
            <button class="link" onClick={() => setAll(true)}>
              Earlier runs
            </button>
          )}
        </dd>
      </dl>
    </section>
  );
}

function RunLine({ run }: { run: Run }) {
  const time = <Time at={run.due} />;
  return (
    <p>
      {run.session && run.status !== "erased" ? <a href={linkTo(run.session)}>{time}</a> : time}
      <span class={`chip ${run.status === "done" ? "ok" : run.status}`}>
        {run.skipped && run.skipped > 1 ? `skipped ${plural(run.skipped, "time")}` : run.status}
      </span>
      {run.reason && <small class="muted">{visible(run.reason)}</small>}
    </p>
  );
}
