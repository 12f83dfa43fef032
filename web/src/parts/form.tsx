// A form made from a JSON Schema. The server has the last word on what fits.
import type { ComponentChildren } from "preact";
import { useAction } from "../hooks";
import { asList, asObject, asText, parseExact, type Json } from "../json";
import { AnswerRow } from "./answers";
import { Problem } from "./basics";

type Schema = Record<string, Json | undefined>;
type Files = Record<string, File[]>;

interface Field {
  name: string;
  /** The control's name, which is unique in the form. */
  id: string;
  schema: Schema;
  required: boolean;
  kind: "choice" | "file" | "group" | "number" | "text" | "list" | "json";
  choices: { value: Json; title: string }[];
  fields: Field[];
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

function fieldsOf(parent: Schema, prefix = "", needed = true): Field[] {
  return Object.entries(asObject(parent.properties)).map(([name, value], i) => {
    const schema = asObject(value);
    const type = Array.isArray(schema.type) ? schema.type.find((t) => t !== "null") : schema.type;
    const [id, choices] = [`${prefix}/${i}`, choicesOf(schema, type)];
    const required = needed && asList(parent.required).includes(name);
    const kind = choices.length > 0 ? "choice" : kindOf(schema, type, prefix !== "");
    return { name, id, schema, required, kind, choices, fields: fieldsOf(schema, id, required) };
  });
}

function readAll(fields: Field[], data: FormData, files: Files): Record<string, Json> {
  const values = fields.map((field) => [field.name, read(field, data, files)] as const);
  return Object.fromEntries(values.filter((entry): entry is [string, Json] => entry[1] !== undefined));
}

function read(field: Field, data: FormData, files: Files): Json | undefined {
  if (field.kind === "group") {
    const group = readAll(field.fields, data, files);
    return field.required || Object.keys(group).length > 0 ? group : undefined;
  }
  const entries = data.getAll(field.id);
  const chosen = entries.filter((entry): entry is File => entry instanceof File && entry.name !== "");
  if (chosen.length > 0) return void (files[field.name] = chosen);
  const text = entries.find((entry) => typeof entry === "string");
  if (!text) return undefined;
  switch (field.kind) {
    case "choice":
      return field.choices[Number(text)]?.value;
    case "list":
      return text.split(/\r?\n/).filter((line) => line.trim());
    case "file":
      return field.schema.items ? [text] : text;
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

function Control({ field: { id, kind, schema, required, choices } }: { field: Field }) {
  // An optional field's default is only a hint: sending it could overwrite what is there.
  const hint = schema.default === undefined ? undefined : asText(schema.default);
  const initial = required ? hint : undefined;
  const common = { name: id, required, placeholder: hint };
  switch (kind) {
    case "choice":
      return (
        <select name={id} required={required}>
          <option value="">{hint && !required && `Default: ${hint}`}</option>
          {choices.map(({ value, title }, i) => (
            <option key={i} value={i} selected={required && value === schema.default}>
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
      return <textarea {...common} rows={3} placeholder="One a line" />;
    case "json":
      return <textarea {...common} class="mono" rows={3} placeholder="JSON" defaultValue={initial} />;
    case "number":
      return (
        <input {...common} inputMode="decimal" pattern="-?\d+(\.\d+)?([eE][+\-]?\d+)?" title="A number" defaultValue={initial} />
      );
    default: {
      if (schema.format === "password") return <input {...common} type="password" autoComplete="off" />;
      if (schema.format === "date") return <input {...common} type="date" defaultValue={initial} />;
      return <input {...common} defaultValue={initial} />;
    }
  }
}

const fewChoices = 8;

function FieldView({ field }: { field: Field }) {
  const { schema, choices } = field;
  const title = (
    <>
      {asText(schema.title ?? field.name)} {!field.required && <small>optional</small>}
    </>
  );
  const help = schema.description ? <small>{asText(schema.description)}</small> : null;
  if (field.kind !== "group" && !(field.kind === "choice" && field.required && choices.length <= fewChoices)) {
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
      {field.fields.map((inner) => (
        <FieldView key={inner.id} field={inner} />
      ))}
      {choices.map(({ value, title }, i) => (
        <label key={i} class="radio">
          <input type="radio" name={field.id} value={i} required defaultChecked={value === schema.default} /> {title}
        </label>
      ))}
    </fieldset>
  );
}

interface Props {
  schema?: Json;
  onSubmit: (value: Json, files: Files) => Promise<unknown>;
  disabled?: boolean;
  /** More buttons, after Submit. */
  children?: ComponentChildren;
}

export function SchemaForm({ schema, onSubmit, disabled, children }: Props) {
  const action = useAction();
  const fields = fieldsOf(asObject(schema));
  function submit(e: SubmitEvent) {
    e.preventDefault();
    const [data, files] = [new FormData(e.currentTarget as HTMLFormElement), {}];
    action.run(() => onSubmit(readAll(fields, data, files), files));
  }
  return (
    <form class="form" onSubmit={submit}>
      {fields.map((field) => (
        <FieldView key={field.id} field={field} />
      ))}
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
