// A form made from a JSON Schema. The server has the last word on what fits.
import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { asList, asObject, asText, parseExact, pretty, type Json } from "../client/json";
import { plural } from "../format";
import { useAction } from "../hooks";
import { AnswerRow } from "./answers";
import { Problem } from "./basics";
import { useKeeper, useKeptControls, type Entries } from "./kept";
import { labelOf, rangeOf } from "./labels";
import { plainSchema } from "./plainschema";

type Schema = Record<string, Json | undefined>;
type Files = Record<string, File[]>;

interface Field {
  name: string;
  /** The control's name, which is unique in the form. */
  id: string;
  schema: Schema;
  required: boolean;
  kind: "choice" | "several" | "file" | "group" | "number" | "text" | "base64" | "list" | "json";
  choices: { value: Json; title: string }[];
  fields: Field[];
  /** Set in a form that edits a value. A field that is left alone gives back exactly what it had. */
  editing: boolean;
  value?: Json;
  /** What the control holds for that value. */
  text?: string;
}

function choicesOf(schema: Schema, type: Json | undefined): Field["choices"] {
  if (schema.enum) return asList(schema.enum).map((value) => ({ value, title: asText(value) }));
  if (type === "boolean") return [true, false].map((value) => ({ value, title: value ? "Yes" : "No" }));
  const options = asList(schema.oneOf ?? schema.anyOf).map(asObject);
  return options.every((o) => o.const !== undefined)
    ? options.map((o) => ({ value: o.const ?? null, title: asText(o.title ?? o.const) }))
    : [];
}

function kindOf(schema: Schema, type: Json | undefined, nested: boolean): Field["kind"] {
  const items = asObject(schema.items);
  if (!nested && (schema.format === "binary" || items.format === "binary")) return "file";
  if (schema.properties) return "group";
  if (type === "number" || type === "integer") return "number";
  if (type === "string" || schema.format === "password") return "text";
  return items.type === "string" ? "list" : "json";
}

/** The text that base64 holds, if it is text. */
function decode(base64: string): string | undefined {
  try {
    const bytes = Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));
    return bytes.includes(0) ? undefined : new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

const encode = (text: string) => btoa(Array.from(new TextEncoder().encode(text), (b) => String.fromCharCode(b)).join(""));

const isLine = (value: Json) => typeof value === "string" && /^.*\S.*$/.test(value);

/** Picks the control that can hold a field's value, whether or not that fits the schema. */
function controlFor({ kind, schema, choices }: Field, value: Json): Pick<Field, "kind" | "text"> {
  const chosen = choices.findIndex((choice) => asText(choice.value) === asText(value));
  if (chosen >= 0) return { kind: "choice", text: String(chosen) };
  if (typeof value === "string" && kind !== "number") {
    const encoded = schema.format === "byte" || /base64/i.test(asText([schema.contentEncoding, schema.description]));
    const text = encoded ? decode(value) : undefined;
    return text === undefined ? { kind: "text", text: value } : { kind: "base64", text };
  }
  if (kind === "group" && asObject(value) === value) return { kind };
  if (kind === "list" && Array.isArray(value) && value.every(isLine)) return { kind, text: value.map(asText).join("\n") };
  return { kind: kind === "number" || typeof value === "number" ? "number" : "json", text: pretty(value) };
}

/** The fields of a schema and, to edit a value, those that only the value has. */
export function fieldsOf(parent: Schema, values?: Schema, prefix = "", needed = true): Field[] {
  const [properties, given] = [new Map(Object.entries(asObject(parent.properties))), new Map(Object.entries(values ?? {}))];
  const editing = values !== undefined;
  return [...new Set([...given.keys(), ...properties.keys()])].map((name, i) => {
    const [schema, value] = [asObject(properties.get(name)), given.get(name)];
    const type = Array.isArray(schema.type) ? schema.type.find((t) => t !== "null") : schema.type;
    const [id, choices] = [`${prefix}/${i}`, choicesOf(schema, type)];
    const required = needed && asList(parent.required).includes(name);
    const kind = choices.length > 0 ? "choice" : kindOf(schema, type, editing || prefix !== "");
    const field: Field = { name, id, schema, required, kind, choices, fields: [], editing, value };
    const members = choicesOf(asObject(schema.items), undefined);
    if (members.length > 0 && !editing) Object.assign(field, { kind: "several", choices: members });
    if (value !== undefined) Object.assign(field, controlFor(field, value));
    if (field.kind === "group") field.fields = fieldsOf(schema, editing ? asObject(value) : undefined, id, required);
    return field;
  });
}

/** What the controls must hold to give these values again. Files and secrets are only references by now. */
function entriesFor(fields: Field[], values: Schema): Entries {
  return fields.flatMap((field): Entries => {
    const value = Object.hasOwn(values, field.name) ? values[field.name] : undefined;
    if (value === undefined || field.kind === "file") return [];
    if (field.kind === "group") return entriesFor(field.fields, asObject(value));
    const control = (each: Json) => controlFor(field, each);
    if (field.kind === "several") return asList(value).map((each) => [field.id, control(each).text ?? ""]);
    return [[field.id, control(value).kind === "base64" ? asText(value) : (control(value).text ?? "")]];
  });
}

export function readAll(fields: Field[], data: FormData, files: Files): Record<string, Json> {
  const values = fields.map((field) => [field.name, read(field, data, files)] as const);
  return Object.fromEntries(values.filter((entry): entry is [string, Json] => entry[1] !== undefined));
}

function read(field: Field, data: FormData, files: Files): Json | undefined {
  if (field.kind === "group") {
    const group = readAll(field.fields, data, files);
    return (field.editing ? field.value : field.required) || Object.keys(group).length > 0 ? group : undefined;
  }
  const entries = data.getAll(field.id);
  if (field.kind === "several") {
    const ticked = field.choices.filter((_, i) => entries.includes(String(i))).map((choice) => choice.value);
    return field.required || ticked.length > 0 ? ticked : undefined;
  }
  const chosen = entries.filter((entry): entry is File => entry instanceof File && entry.name !== "");
  if (chosen.length > 0) return void (files[field.name] = chosen);
  const typed = entries.find((entry) => typeof entry === "string") ?? "";
  const lines = (text: string) => text.split(/\r\n?|\n/); // a text area changes line endings
  const text = lines(typed).join(field.text?.includes("\r\n") ? "\r\n" : "\n");
  if (field.text !== undefined && lines(field.text).join("\n") === lines(typed).join("\n")) return field.value;
  if (!text) return field.text && (field.kind === "text" || field.kind === "base64") ? "" : undefined;
  switch (field.kind) {
    case "choice":
      return field.choices[Number(text)]?.value;
    case "list":
      return text.split(/\r?\n/).filter((line) => line.trim());
    case "file":
      return field.schema.items ? [text] : text;
    case "base64":
      return encode(text);
    case "text":
      return text;
    default:
      try {
        return parseExact(text);
      } catch {
        return text; // it may be meant as text, and if not the server says so
      }
  }
}

function Control({ field: { id, kind, schema, required, choices, editing, text } }: { field: Field }) {
  // An optional field's default is only a hint: sending it could overwrite what is there.
  const hint = schema.default === undefined ? undefined : asText(schema.default);
  const initial = editing ? text : required ? hint : undefined;
  const rows = Math.min(Math.max(text?.split("\n").length ?? 0, 3), 14);
  const common = { name: id, required, placeholder: hint };
  switch (kind) {
    case "choice":
      return (
        <select name={id} required={required}>
          <option value="">{hint && !required && `Default: ${hint}`}</option>
          {choices.map(({ value, title }, i) => (
            <option key={i} value={i} selected={editing ? text === String(i) : required && value === schema.default}>
              {title}
            </option>
          ))}
        </select>
      );
    case "file": {
      const known = asList(schema.examples).map(asText);
      return (
        <>
          <input type="file" name={id} required={required && known.length === 0} multiple={Boolean(schema.items)} />
          {known.length > 0 && (
            <select name={id} aria-label="A file from this session">
              <option value="">or a file from this session…</option>
              {known.map((name) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          )}
        </>
      );
    }
    case "list":
      return <textarea {...common} rows={rows} placeholder="One a line" defaultValue={text} />;
    case "json":
      return <textarea {...common} class="mono" rows={rows} placeholder="JSON" defaultValue={initial} />;
    case "base64":
      return <textarea {...common} class="mono" rows={rows} spellcheck={false} defaultValue={text} />;
    case "number":
      return (
        <input {...common} inputMode="decimal" pattern="-?\d+(\.\d+)?([eE][+\-]?\d+)?" title="A number" defaultValue={initial} />
      );
    default: {
      if (schema.format === "password") return <input {...common} type="password" autoComplete="off" defaultValue={text} />;
      if (text && /[\r\n]|.{80}/.test(text)) return <textarea {...common} rows={rows} defaultValue={text} />;
      if (schema.format === "date" && !editing) return <input {...common} type="date" defaultValue={initial} />;
      return <input {...common} defaultValue={initial} />;
    }
  }
}

const fewChoices = 8;

function FieldView({ field }: { field: Field }) {
  const { schema, choices } = field;
  const limits = [!field.required && "optional", rangeOf(schema)].filter(Boolean).join(" · ");
  const title = (
    <>
      {schema.title ? asText(schema.title) : labelOf(field.name)} {limits && <small>{limits}</small>}
    </>
  );
  const description = field.kind === "base64" ? "Write plain text. It is sent as base64." : schema.description;
  const help = description ? <small>{asText(description)}</small> : null;
  const several = field.kind === "several";
  const radios = field.kind === "choice" && field.required && !field.editing && choices.length <= fewChoices;
  if (field.kind !== "group" && !several && !radios) {
    return (
      <label class="field">
        <span>{title}</span>
        <Control field={field} />
        {help}
      </label>
    );
  }
  return (
    <fieldset class={`field ${field.kind}`}>
      <legend>{title}</legend>
      {help}
      <Fields fields={field.fields} />
      {choices.map(({ value, title }, i) => (
        <label key={i} class="radio">
          {several ? (
            <input type="checkbox" name={field.id} value={i} />
          ) : (
            <input type="radio" name={field.id} value={i} required defaultChecked={value === schema.default} />
          )}{" "}
          {title}
        </label>
      ))}
    </fieldset>
  );
}

/** In a form that edits, the optional fields that have no value are folded away. */
export function Fields({ fields }: { fields: Field[] }) {
  const spare = fields.filter((field) => field.editing && !field.required && field.value === undefined);
  const draw = (field: Field) => <FieldView key={field.id} field={field} />;
  return (
    <>
      {fields.filter((field) => !spare.includes(field)).map(draw)}
      {spare.length > 0 && (
        <details class="spare">
          <summary>{plural(spare.length, "more field")}</summary>
          <div class="form">{spare.map(draw)}</div>
        </details>
      )}
    </>
  );
}

interface Props {
  schema?: Json;
  /** Names what is typed, which then outlives a visit to another view. */
  draft?: string;
  /** The values to begin with. */
  initial?: Json;
  onSubmit: (value: Json, files: Files) => Promise<unknown>;
  disabled?: boolean;
  /** More buttons, after Submit. */
  children?: ComponentChildren;
}

export function SchemaForm({ schema, draft, initial, onSubmit, disabled, children }: Props) {
  const action = useAction();
  const fields = fieldsOf(plainSchema(schema));
  const [form, kept] = [useRef<HTMLFormElement>(null), useKeeper()];
  useKeptControls(form, draft, initial === undefined ? undefined : entriesFor(fields, asObject(initial)));
  function submit(e: SubmitEvent) {
    e.preventDefault();
    const [data, files] = [new FormData(e.currentTarget as HTMLFormElement), {}];
    action.run(async () => {
      await onSubmit(readAll(fields, data, files), files);
      if (draft) kept.forget(draft);
    });
  }
  return (
    <form class="form" ref={form} onSubmit={submit}>
      <Fields fields={fields} />
      <Problem>{action.error}</Problem>
      <AnswerRow>
        <button class="primary" disabled={disabled || action.busy}>
          Submit
        </button>
        {children}
      </AnswerRow>
    </form>
  );
}
