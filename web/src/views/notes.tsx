import { client } from "../api";
import type { Result } from "../client/types";
import { ago, visible } from "../format";
import { useAction, useGet, usePulse } from "../hooks";
import { Empty, Page, Problem } from "../parts/basics";
import { Icon } from "../parts/icon";
import { useKeeper, useKept } from "../parts/kept";

type Note = Result<"post", "/v1/notes">;

export function NotesView() {
  const { value, error } = useGet("/v1/notes", {}, usePulse(5000));
  const [adding, setAdding] = useKept("adding note", false);
  const add = (
    <button disabled={adding || !value} onClick={() => setAdding(true)}>
      Add a note
    </button>
  );
  return (
    <Page title="Notes" tools={add}>
      <Problem>{error}</Problem>
      {value?.notes.length === 0 && !adding && (
        <Empty icon="spark" title="Nothing is remembered yet">
          Ask the agent to remember something, and it will know it in your later chats.
        </Empty>
      )}
      {value && (value.notes.length > 0 || adding) && (
        <section class="notes">
          <p class="muted">
            What the agent knows about you in each new chat: {value.notes.length} of at most {value.max_notes} notes.
          </p>
          <ul class="card">
            {adding && <Editor limit={value.max_bytes} onClose={() => setAdding(false)} />}
            {[...value.notes].reverse().map((note) => (
              <Row key={note.id} note={note} limit={value.max_bytes} />
            ))}
          </ul>
        </section>
      )}
    </Page>
  );
}

function Row({ note, limit }: { note: Note; limit: number }) {
  const [editing, setEditing] = useKept(`editing note ${note.id}`, false);
  const { busy, error, run } = useAction();
  if (editing) return <Editor note={note} limit={limit} onClose={() => setEditing(false)} />;
  const remove = () =>
    confirm(`Delete this note?\n\n${visible(note.text)}`) && run(() => client.delete("/v1/notes/{note}", { note: note.id }));
  return (
    <li>
      <div>
        <p>{visible(note.text)}</p>
        <small>
          {note.id} · <time dateTime={note.updated}>{ago(note.updated)}</time>
        </small>
        <Problem>{error}</Problem>
      </div>
      <button onClick={() => setEditing(true)}>Edit</button>
      <button class="icon" aria-label="Delete" title="Delete" disabled={busy} onClick={remove}>
        <Icon name="trash" />
      </button>
    </li>
  );
}

const focus = (field: HTMLTextAreaElement | null) => field?.focus();

/** Corrects a note, or writes a new one. */
function Editor({ note, limit, onClose }: { note?: Note; limit: number; onClose: () => void }) {
  const [draft, kept] = [`note ${note?.id ?? ""} `, useKeeper()];
  const [text, setText] = useKept(draft, note?.text ?? "");
  const close = () => (kept.forget(draft), onClose());
  const { busy, error, run } = useAction();
  const save = (e: Event) => {
    e.preventDefault();
    const write = () =>
      note ? client.post("/v1/notes/{note}", { note: note.id }, { text }) : client.post("/v1/notes", {}, { text });
    run(() => write().then(close));
  };
  return (
    <li>
      <form onSubmit={save}>
        <textarea ref={focus} aria-label="Note" rows={3} value={text} onInput={(e) => setText(e.currentTarget.value)} />
        <Problem>{error}</Problem>
        <div class="actions">
          <button class="primary" disabled={busy || !text.trim()}>
            Save
          </button>
          <button type="button" onClick={close}>
            Cancel
          </button>
          <small>
            {new TextEncoder().encode(text).length} of {limit} bytes
          </small>
        </div>
      </form>
    </li>
  );
}
