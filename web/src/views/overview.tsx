import { useState } from "preact/hooks";
import type { Result, Schemas } from "../client/types";
import { cost, count, duration, percent, plural } from "../format";
import { useGet, usePulse } from "../hooks";
import { Empty, Page, Problem, Segments } from "../parts/basics";
import { Chart } from "../parts/chart";

type Report = Result<"get", "/v1/overview">;
type Figures = Schemas["Figures"];

const ranges: [number, string][] = [
  [1, "Hour"],
  [24, "Day"],
  [7 * 24, "Week"],
  [30 * 24, "Month"],
];

export function Overview() {
  const [hours, setHours] = useState(24);
  const { value: report, error } = useGet("/v1/overview", { hours }, usePulse(15_000));
  return (
    <Page title="Overview" tools={<Segments label="Period" value={hours} options={ranges} onChange={setHours} />}>
      <Problem>{error}</Problem>
      {report?.total.runs === 0 && (
        <Empty icon="chart" title="No runs in this period">
          Figures appear as soon as a run ends.
        </Empty>
      )}
      {report && report.total.runs > 0 && <Dashboard report={report} hours={hours} />}
    </Page>
  );
}

function Dashboard({ report: { sessions, partial, total, periods, tools }, hours }: { report: Report; hours: number }) {
  const clock = new Intl.DateTimeFormat(
    undefined,
    hours > 24 ? { month: "short", day: "numeric" } : { hour: "2-digit", minute: "2-digit", hourCycle: "h23" },
  );
  const labels = periods.map((p) => clock.format(new Date(p.start)));
  const series = (name: string, value: (p: Figures) => number, tone?: string) => ({ name, tone, values: periods.map(value) });
  const { usage } = total;
  const tiles = [
    ["Runs", count(total.runs), `in ${plural(sessions, "session")}`],
    ["Failures", count(total.failed), `${percent(total.failed, total.runs)} of runs`],
    ["Median run", duration(total.median_ms), `95% within ${duration(total.p95_ms)}`],
    ["Tokens", count(usage.input + usage.output), `${percent(usage.cached ?? 0, usage.input)} of input cached`],
    ["Cost", usage.cost ? cost(usage.cost) : "–", usage.cost ? `${cost(usage.cost / total.runs)} a run` : "nothing was priced"],
  ];
  const charts: Omit<Parameters<typeof Chart>[0], "labels">[] = [
    {
      title: "Runs",
      kind: "stack",
      series: [series("Ended well", (p) => p.runs - p.failed), series("Failed", (p) => p.failed, "tone-bad")],
    },
    {
      title: "Latency",
      kind: "line",
      format: duration,
      series: [
        series("Median", (p) => (p.runs ? p.median_ms : NaN)),
        series("95th percentile", (p) => (p.runs ? p.p95_ms : NaN)),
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
              <i style={{ width: percent(t.calls, tools[0]?.calls ?? 1) }} />
            </span>
            <small>
              {[plural(t.calls, "call"), t.failed > 0 && `${count(t.failed)} failed`, `${duration(t.total_ms / t.calls)} each`]
                .filter(Boolean)
                .join(" · ")}
            </small>
          </div>
        ))}
      </section>
      {partial && <p class="muted">These figures cover the {plural(sessions, "session")} most recently updated.</p>}
    </>
  );
}
