import { useState } from "preact/hooks";
import type { Result, Schemas } from "../client/types";
import { cost, count, duration, exact, percent, plural } from "../format";
import { Empty, Page, Problem, Segments } from "../parts/basics";
import { Chart } from "../parts/chart";
import { staleness, usePolled } from "../polling";

type Report = Result<"get", "/v1/overview">;
type Figures = Schemas["Figures"];

const ranges: [number, string][] = [
  [1, "Hour"],
  [24, "Day"],
  [7 * 24, "Week"],
  [30 * 24, "Month"],
];

const outcomes = [
  ["done", "Done", "tone-0"],
  ["failed", "Failed", "tone-bad"],
  ["stopped", "Stopped", "tone-5"],
  ["waiting", "Waiting", "tone-2"],
  ["running", "Running", "tone-3"],
] as const;

export function Overview() {
  const [hours, setHours] = useState(24);
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const polled = usePolled("/v1/overview", { hours, zone }, (report) => (report?.partial ? 0 : 15_000));
  const report = polled.value;
  const empty = report && report.total.requests + report.total.usage.input + report.tools.length === 0;
  return (
    <Page title="Overview" tools={<Segments label="Period" value={hours} options={ranges} onChange={setHours} />}>
      <Problem>{staleness(polled)}</Problem>
      {!report && !polled.error && <p class="muted">Counting…</p>}
      {report?.partial && <p role="status">Still counting: {plural(report.unread ?? 0, "session")} to go.</p>}
      {empty && !report.partial && (
        <Empty icon="chart" title="No requests in this period">
          Figures appear as soon as one begins.
        </Empty>
      )}
      {report && !empty && <Dashboard report={report} hours={hours} />}
    </Page>
  );
}

/** Every digit, as long as that fits in a tile. */
const figure = (n: number) => (n < 10_000_000 ? exact(n) : count(n));

function Dashboard({ report: { sessions, total, periods, tools }, hours }: { report: Report; hours: number }) {
  const clock = new Intl.DateTimeFormat(
    undefined,
    hours > 24 ? { month: "short", day: "numeric" } : { hour: "2-digit", minute: "2-digit", hourCycle: "h23" },
  );
  const labels = periods.map((p) => clock.format(new Date(p.start)));
  const series = (name: string, value: (p: Figures) => number, tone?: string) => ({ name, tone, values: periods.map(value) });
  const { usage } = total;
  const finished = (p: Figures) => p.done + p.failed > 0;
  const others = outcomes.filter(([name]) => name !== "failed" && total[name] > 0);
  const tiles = [
    ["Requests", figure(total.requests), others.map(([name]) => `${exact(total[name])}\u00a0${name}`).join(" · ")],
    ["Failures", figure(total.failed), `${percent(total.failed, total.requests)} of requests`],
    finished(total)
      ? ["Median request", duration(total.median_ms), `95% within ${duration(total.p95_ms)}`]
      : ["Median request", "–", "none has finished"],
    ["Tokens", figure(usage.input + usage.output), `${percent(usage.cached ?? 0, usage.input)} of input cached`],
    usage.cost
      ? ["Cost", cost(usage.cost), total.requests > 0 && `${cost(usage.cost / total.requests)} a request`]
      : ["Cost", "–", "nothing was priced"],
  ] as const;
  const charts: Omit<Parameters<typeof Chart>[0], "labels">[] = [
    { title: "Requests", kind: "stack", series: outcomes.map(([name, title, tone]) => series(title, (p) => p[name], tone)) },
    {
      title: "Latency",
      kind: "line",
      format: duration,
      series: [
        series("Median", (p) => (finished(p) ? p.median_ms : NaN)),
        series("95th percentile", (p) => (finished(p) ? p.p95_ms : NaN)),
      ],
    },
    {
      title: "Tokens",
      kind: "stack",
      series: [
        series("Cached input", (p) => p.usage.cached ?? 0),
        series("New input", (p) => p.usage.input - (p.usage.cached ?? 0)),
        series("Output", (p) => p.usage.output),
      ],
    },
    { title: "Cost", kind: "stack", format: cost, series: [series("At the configured prices", (p) => p.usage.cost ?? 0)] },
  ];
  return (
    <>
      <dl class="tiles">
        {tiles.map(([title, value, note]) => (
          <div key={title} class="card">
            <dt>{title}</dt>
            <dd>
              {value} <small>{note}</small>
            </dd>
          </div>
        ))}
      </dl>
      <div class="columns even">
        {charts.map((chart) => (
          <section key={chart.title} class="card component">
            <h3>{chart.title}</h3>
            <Chart {...chart} labels={labels} />
          </section>
        ))}
      </div>
      <section class="card component" aria-label="Most-used tools">
        <h3>Most-used tools</h3>
        {tools.length === 0 && <p class="muted">No tool was called.</p>}
        {tools.map((t) => (
          <div key={t.name} class="usage">
            <span class="mono">{t.name}</span>
            <span class="meter tone-0">
              <i style={{ width: `${(100 * t.calls) / (tools[0]?.calls ?? 1)}%` }} />
            </span>
            <small>
              {[plural(t.calls, "call"), t.failed > 0 && `${exact(t.failed)} failed`, `${duration(t.total_ms / t.calls)} each`]
                .filter(Boolean)
                .join(" · ")}
            </small>
          </div>
        ))}
      </section>
      <p class="muted">
        Since {new Date(total.start).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })}, in{" "}
        {plural(sessions, "session")}. Sub-agents are included, and time spent waiting for a person or a timer is not.
      </p>
    </>
  );
}
