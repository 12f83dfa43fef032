import type { ComponentChildren } from "preact";
import { client } from "../api";
import type { Schemas } from "../client/types";
import { exact, plural } from "../format";
import { useAction, useGet, usePulse } from "../hooks";
import { Empty, Page, Problem } from "../parts/basics";
import { linkTo } from "../route";

type Subscription = Schemas["Subscription"];

const states = {
  ok: ["ok", "OK"],
  failing: ["failed", "Failing"],
  paused: ["waiting", "Paused"],
  disabled: ["failed", "Disabled"],
};

const when = (time?: string) => time && new Date(time).toLocaleString();

const sessionLink = (id?: string) => (id ? <a href={linkTo(id, "timeline")}>{id}</a> : "–");

export function Outgoing() {
  const { value, error } = useGet("/v1/subscriptions", {}, usePulse(3000));
  return (
    <Page title="Outgoing events">
      <Problem>{error}</Problem>
      {value?.subscriptions.length === 0 && (
        <Empty icon="send" title="No subscriptions">
          Add a receiver under <code>notify</code> in errand.yaml.
        </Empty>
      )}
      {value?.subscriptions.map((s) => (
        <SubscriptionCard key={s.name} subscription={s} />
      ))}
    </Page>
  );
}

function SubscriptionCard({ subscription: s }: { subscription: Subscription }) {
  const action = useAction();
  const [tone, word] = states[s.state];
  const remove = async () =>
    confirm(`Remove ${s.name}, and drop its ${plural(s.pending, "pending notice")}?`) &&
    (await client.delete("/v1/subscriptions/{name}", { name: s.name }));
  return (
    <section class="card component" aria-label={s.name}>
      <h3>
        {s.name} <span class={`chip ${tone}`}>{word}</span>
      </h3>
      <p class="muted">
        <span class="mono">{s.events.join(", ")}</span> {s.receiver && `to ${s.receiver}`}
      </p>
      <p>{`${exact(s.pending)} pending · ${exact(s.delivered)} delivered · ${exact(s.dropped)} dropped`}</p>
      <Problem>{s.state !== "ok" && s.error}</Problem>
      {s.state === "paused" && <p class="muted">The receiver asked for nothing before {when(s.paused_until)}.</p>}
      {s.oldest.length > 0 && (
        <Table
          head={["Oldest pending", "Session", "Stored", "Attempts", "Next attempt"]}
          rows={s.oldest.map((e) => [
            e.name,
            sessionLink(e.session_id),
            when(e.added),
            e.attempts ?? 0,
            nextAttempt(s, e.due_at),
          ])}
        />
      )}
      {s.drops.length > 0 && (
        <Table
          head={["Dropped", "Session", "When", "Why"]}
          rows={s.drops.map((d) => [plural(d.count, "notice"), sessionLink(d.session_id), when(d.time), d.reason]).reverse()}
        />
      )}
      <div class="actions">
        {s.state !== "ok" && (
          <button
            disabled={action.busy}
            onClick={() => action.run(() => client.post("/v1/subscriptions/{name}/resume", { name: s.name }))}
          >
            {s.state === "failing" ? "Try again now" : "Resume"}
          </button>
        )}
        <button disabled={action.busy} onClick={() => action.run(remove)}>
          Remove
        </button>
        <Problem>{action.error}</Problem>
      </div>
    </section>
  );
}

function nextAttempt({ state }: Subscription, due?: string) {
  if (state === "disabled" || state === "paused") return "When it resumes";
  return when(due) ?? "After its session's earlier ones";
}

function Table({ head, rows }: { head: string[]; rows: ComponentChildren[][] }) {
  return (
    <div class="table" role="group" aria-label={head[0]} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {head.map((title) => (
              <th key={title}>{title}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((cells, row) => (
            <tr key={row}>
              {cells.map((cell, column) => (
                <td key={column}>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
