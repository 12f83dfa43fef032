// Rich replies. A click or a submitted form goes back as the person's message.
import { useRef, useState } from "preact/hooks";
import { newID } from "../client/client";
import { asList, asObject, asText, pretty, type Json } from "../client/json";
import type { Named } from "../client/types";
import { count } from "../format";
import { useAction, useClient } from "../hooks";
import { AnswerRow } from "./answers";
import { Code, Problem } from "./basics";
import { Chart, Pies } from "./chart";
import { FileCard } from "./file";
import { SchemaForm } from "./form";
import { Link, Markdown } from "./markdown";

interface Props {
  event: Named<"ui.component">;
  /** The session that hears a click, which is never a sub-agent's. */
  session: string;
  artifacts: Named<"artifact.created">[];
}

export function ComponentView({ event, session, artifacts }: Props) {
  const props = asObject(event.props);
  const title = asText(props.title);
  const text = props.text ? <Markdown text={asText(props.text)} /> : null;
  const artifact = artifacts.findLast((a) => a.file.name === props.artifact);

  if (event.component === "markdown") return text;
  if (artifact && ["image", "file", "audio"].includes(event.component))
    return <FileCard event={artifact} open={event.component !== "file"} />;
  if (event.component === "options") {
    return (
      <div class="options">
        {text}
        <Choices session={session} choices={props.options} />
      </div>
    );
  }

  function body() {
    switch (event.component) {
      case "table":
        return <Table columns={asList(props.columns)} rows={asList(props.rows).map(asList)} />;
      case "chart": {
        const labels = asList(props.labels).map(asText);
        const series = asList(props.series)
          .map(asObject)
          .map((s) => ({ name: asText(s.name), values: asList(s.values).map((v) => parseFloat(asText(v))) }));
        if (props.kind === "pie") return <Pies title={title} labels={labels} series={series} />;
        return <Chart kind={props.kind === "line" ? "line" : "bar"} title={title} labels={labels} series={series} />;
      }
      case "card":
        return (
          <>
            {text}
            <Facts facts={asList(props.fields).map((field) => [asText(asObject(field).label), asText(asObject(field).value)])} />
            <Choices session={session} choices={props.actions} />
          </>
        );
      case "form":
        return <Form session={session} event={event} />;
      case "location": {
        const [latitude, longitude] = [Number(asText(props.latitude)), Number(asText(props.longitude))];
        return (
          <p>
            <b>{asText(props.label)}</b> {latitude}, {longitude} ·{" "}
            <Link href={`https://www.openstreetmap.org/?mlat=${latitude}&mlon=${longitude}`}>Open a map</Link>
          </p>
        );
      }
      default:
        return (
          <>
            <span class="label">{event.component}</span>
            <Code json text={pretty(event.props)} />
          </>
        );
    }
  }

  return (
    <section class="card component">
      {title && <h3>{title}</h3>}
      {body()}
    </section>
  );
}

export function Facts({ facts }: { facts: string[][] }) {
  return facts.length === 0 ? null : (
    <dl class="facts">
      {facts.map(([label, value], i) => (
        <div key={i}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** Gives a message its id. Trying again after a failure keeps the id, so the message counts once. */
function useSendOnce() {
  const unconfirmed = useRef(new Map<string, string>()).current;
  return async (content: string, post: (id: string) => Promise<unknown>) => {
    const id = unconfirmed.get(content) ?? newID("in_");
    unconfirmed.set(content, id);
    await post(id);
    unconfirmed.delete(content);
  };
}

/** The server checks the values against the form's schema, and says what does not fit. */
function Form({ session, event }: Pick<Props, "session" | "event">) {
  const schema = asObject(event.props).schema;
  const form = { session: event.session_id || session, seq: event.seq ?? 0 };
  const client = useClient();
  const once = useSendOnce();
  return (
    <SchemaForm
      schema={schema}
      draft={`form ${form.session} ${form.seq} `}
      onSubmit={(value) => once(asText(value), (id) => client.send(session, { id, json: value, form }))}
    />
  );
}

function Choices({ session, choices }: { session: string; choices?: Json }) {
  const action = useAction();
  const client = useClient();
  const once = useSendOnce();
  const choose = (text: string) => action.run(() => once(text, (id) => client.send(session, { id, text })));
  const texts = asList(choices).map(asText);
  return texts.length === 0 ? null : (
    <AnswerRow>
      {texts.map((text, i) => (
        <button key={i} class="pill" disabled={action.busy} onClick={() => choose(text)}>
          {text}
        </button>
      ))}
      <Problem>{action.error}</Problem>
    </AnswerRow>
  );
}

const rowsAtOnce = 100;

function Table({ columns, rows }: { columns: Json[]; rows: Json[][] }) {
  const [shown, setShown] = useState(rowsAtOnce);
  const align = (column: number) => (typeof rows[0]?.[column] === "number" ? "right" : undefined);
  return (
    <div class="table" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map((column, i) => (
              <th key={i} class={align(i)}>
                {asText(column)}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, shown).map((row, r) => (
            <tr key={r}>
              {row.map((cell, i) => (
                <td key={i} class={align(i)}>
                  {asText(cell ?? "")}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > shown && (
        <button class="link" onClick={() => setShown(shown * 5)}>
          Show more of the {count(rows.length)} rows
        </button>
      )}
    </div>
  );
}
