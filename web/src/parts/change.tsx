// One row of a change set, in a person's words.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Change } from "../client/fold";
import { asObject, asText, pretty, type Json } from "../client/json";
import type { FieldChange, Named, Row } from "../client/types";
import { count, visible } from "../format";
import { Code, Operation, Problem } from "./basics";
import { Result } from "./call";
import { differences } from "./editor";
import { Icon } from "./icon";

export function requestOf({ asking }: Change): Named<"approval.requested"> | undefined {
  return asking?.request.name === "approval.requested" ? asking.request : undefined;
}

export const argumentsOf = (change: Change): Json => requestOf(change)?.arguments ?? change.row.arguments ?? {};

export const nameOf = ({ summary, subject }: Pick<Row, "summary" | "subject">) =>
  visible(subject ? `${summary}: ${subject}` : summary);

/** The values in a row's path that say where its thing is, such as an owner and a repository. */
export function placeOf(change: Change): string[] {
  const given = asObject(argumentsOf(change));
  const names = Array.from(change.row.operation?.matchAll(/\{([^}]+)\}(?=.*\/.)/g) ?? [], ([, name = ""]) => name);
  return names.flatMap((name) => (given[name] === undefined ? [] : visible(asText(given[name]))));
}

const longValue = 400;

function Value({ value, label }: { value?: Json; label?: string }) {
  const [whole, setWhole] = useState(false);
  // A list of plain words reads better without its brackets.
  const words = Array.isArray(value) && value.every((item) => typeof item === "number" || /^"[^,]+"$/.test(pretty(item)));
  const text = visible(label ?? (words ? value.map(asText).join(", ") : asText(value ?? "")));
  if (!text) return <i>{value === undefined ? "left out" : value === "" ? "empty" : "none"}</i>;
  if (whole || text.length <= longValue) return <>{text}</>;
  return (
    <>
      {text.slice(0, longValue)}…{" "}
      <button type="button" class="quiet" onClick={() => setWhole(true)}>
        Show {count(text.length - longValue)} more characters
      </button>
    </>
  );
}

const longDiff = 40;

function Diff({ text }: { text: string }) {
  const [whole, setWhole] = useState(false);
  const lines = visible(text).replace(/\n$/, "").split("\n");
  const draw = (line: string, i: number) => {
    const hunk = /^@@ -\S+ \+(\d+)/.exec(line);
    const Line = line.startsWith("+") ? "ins" : line.startsWith("-") ? "del" : "span";
    return hunk ? <small key={i}>From line {Math.max(Number(hunk[1]), 1)}</small> : <Line key={i}>{line}</Line>;
  };
  return (
    <div class="diff">
      {(whole ? lines : lines.slice(0, longDiff)).map(draw)}
      {!whole && lines.length > longDiff && (
        <button type="button" class="link" onClick={() => setWhole(true)}>
          Show {count(lines.length - longDiff)} more lines
        </button>
      )}
    </div>
  );
}

function Field({ field: f }: { field: FieldChange }) {
  const known = f.old !== undefined;
  const same = known && pretty(f.old) === pretty(f.new);
  return (
    <div class={f.diff ? "wide" : undefined}>
      <dt>{visible(f.title ?? f.name)}</dt>
      <dd>
        {!f.diff && !same && (known || f.unknown) && (
          <>
            <span class="old">{known ? <Value value={f.old} label={f.old_label} /> : <i>unknown</i>}</span>{" "}
            <span class="arrow" role="img" aria-label="becomes">
              →
            </span>{" "}
          </>
        )}
        {f.diff ? (
          <Diff text={f.diff} />
        ) : (
          <span class="new">
            <Value value={f.new} label={f.new_label} />
          </span>
        )}
        {same && <small> unchanged</small>}
        {f.diff && f.unknown && <small>The old text is unknown.</small>}
      </dd>
    </div>
  );
}

function FieldList({ fields = [] }: { fields?: FieldChange[] }) {
  return fields.length === 0 ? null : (
    <dl class="fields">
      {fields.map((field, i) => (
        <Field key={i} field={field} />
      ))}
    </dl>
  );
}

/** The exact request and, once there is one, its result. */
export function Exact({ change, edit }: { change: Change; edit?: Json }) {
  const { row, call } = change;
  const preview = edit === undefined ? requestOf(change)?.preview : undefined;
  return (
    <div class="exact">
      <p class="subject">
        <b class="mono">{row.tool}</b> <Operation value={row.operation} />
      </p>
      <Code whole text={preview ?? pretty(edit ?? argumentsOf(change))} json={!preview} />
      {call.end && <Result end={call.end} />}
    </div>
  );
}

export function Problems({ change }: { change: Change }) {
  const problems = requestOf(change)?.problems ?? [];
  return <Problem>{problems.map((p) => (p.path ? `${p.path}: ${p.message}` : p.message)).join("\n")}</Problem>;
}

export function Again({ row }: { row: Row }) {
  return row.reason ? (
    <p class="again">
      <b>{row.held ? "Held:" : "Asked again:"}</b> {visible(row.reason)}
    </p>
  ) : null;
}

/** What a row does to its fields, and what the person's edit changes in that. */
export function Effects({ change, edit }: { change: Change; edit?: Json }) {
  const { fields, thing } = change.row;
  return (
    <>
      <FieldList fields={thing ? fields : fields?.map((f) => ({ ...f, old: f.old ?? undefined }))} />
      {edit !== undefined && (
        <div class="edited">
          <span class="chip">Edited</span>
          <FieldList fields={differences(argumentsOf(change), edit)} />
        </div>
      )}
    </>
  );
}

/** A row's index in its group, the group's size, and how much of its place the whole set shares. */
export type Position = [index: number, of: number, shared: number];

interface Props {
  change: Change;
  /** A checkbox, or how the row ended. */
  lead: ComponentChildren;
  note?: string;
  edit?: Json;
  onEdit?: () => void;
  position: Position;
}

export function ChangeRow({ change, lead, note, edit, onEdit, position: [index, of, shared] }: Props) {
  const { row } = change;
  const place = placeOf(change);
  const [exact, setExact] = useState(false);
  return (
    <div class="change" role="listitem" aria-posinset={index + 1} aria-setsize={of}>
      <label class="lead">
        {lead}
        <span class="number">{row.number}</span>
      </label>
      <div class="body">
        {row.subject && <b>{visible(row.subject)}</b>}
        {place.length > shared && <small>in {place.join("/")}</small>}
        <Effects change={change} edit={edit} />
        {!row.subject && !row.fields && <b>{visible(row.summary)}</b>}
        {note && <span class="chip">{note}</span>}
      </div>
      <div class="tools">
        {onEdit && (
          <button type="button" class="icon" aria-label={`Edit change ${row.number}`} title="Edit" onClick={onEdit}>
            <Icon name="edit" />
          </button>
        )}
        <button
          type="button"
          class="icon"
          aria-label={`Exact request of change ${row.number}`}
          title="Exact request"
          aria-expanded={exact}
          onClick={() => setExact(!exact)}
        >
          <Icon name="code" />
        </button>
      </div>
      <Again row={row} />
      {edit === undefined && change.asking?.open && <Problems change={change} />}
      {exact && <Exact change={change} edit={edit} />}
    </div>
  );
}
