// Edits a call's arguments: in a form, or as JSON.
import type { RefObject } from "preact";
import { useMemo, useRef } from "preact/hooks";
import { asObject, parseExact, pretty, type Json } from "../client/json";
import type { FieldChange } from "../client/types";
import { useAction } from "../hooks";
import { Problem } from "./basics";
import { Fields, fieldsOf, readAll } from "./form";
import { useKeeper, useKept, useKeptControls } from "./kept";

interface Props {
  schema?: Json;
  value: Json;
  /** Begins the keys under which it keeps what is typed. */
  draft: string;
  /** Gets the function that reads what has been typed. It throws if that is no JSON object. */
  reader: RefObject<(() => Json) | null>;
}

/** It belongs inside a form. */
export function Editor({ schema, value: first, draft, reader }: Props) {
  const [value, setValue] = useKept(`${draft}value`, first);
  const fields = useMemo(() => fieldsOf(asObject(schema), asObject(value)), [schema, value]);
  const [json, setJSON] = useKept(`${draft}json`, fields.length === 0 ? pretty(first) : undefined);
  const box = useRef<HTMLDivElement>(null);
  const action = useAction();
  const kept = useKeeper();
  useKeptControls(box, json === undefined ? `${draft}fields` : undefined);

  function read(): Json {
    if (json === undefined) return readAll(fields, new FormData(box.current?.closest("form") ?? undefined), {});
    const typed = parseExact(json);
    if (asObject(typed) !== typed) throw new Error("The arguments must be a JSON object.");
    return typed;
  }
  reader.current = read;

  function change() {
    const typed = read();
    kept.forget(`${draft}fields`);
    setValue(typed);
    setJSON(json === undefined ? pretty(typed) : undefined);
  }

  return (
    <div class="form editor" ref={box}>
      {json === undefined ? (
        <Fields fields={fields} />
      ) : (
        <textarea
          class="mono"
          aria-label="Arguments"
          rows={Math.min(json.split("\n").length + 1, 16)}
          spellcheck={false}
          value={json}
          onInput={(e) => setJSON(e.currentTarget.value)}
        />
      )}
      <Problem>{action.error}</Problem>
      <button type="button" class="quiet" onClick={() => action.run(change)}>
        {json === undefined ? "Edit as JSON" : "Edit in a form"}
      </button>
    </div>
  );
}

/** What an edit changes, by the innermost names. */
export function differences(before: Json | undefined, after: Json | undefined, name = ""): FieldChange[] {
  if (pretty(before) === pretty(after)) return [];
  const isGroup = (value?: Json) => asObject(value) === value && pretty(value).startsWith("{"); // a long number is an object too
  if (!isGroup(before) || !isGroup(after)) return [{ name, old: before ?? null, new: after }];
  const names = new Set([...Object.keys(asObject(before)), ...Object.keys(asObject(after))]);
  return [...names].flatMap((inner) => differences(asObject(before)[inner], asObject(after)[inner], inner));
}
