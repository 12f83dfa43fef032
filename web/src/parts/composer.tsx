import { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { newID } from "../client/client";
import type { About } from "../client/types";
import { size } from "../format";
import { useAction, useClient } from "../hooks";
import { Problem } from "./basics";
import { Icon } from "./icon";
import { draftPrefix, useKeeper, useKept } from "./kept";

interface Props {
  session: string;
  about: About;
  /** Names the unsent text, which outlives a reload, and the unsent files. */
  draft: string;
  stoppable?: boolean;
  /** Takes the cursor as it appears, unless that is in another field. */
  focus?: boolean;
  onSent?: () => void;
}

const filesKey = (draft: string) => `files ${draft}`;

export function Composer({ session, about, draft, stoppable, focus, onSent }: Props) {
  const client = useClient();
  const kept = useKeeper();
  const textKey = (draft: string) => `${draftPrefix}${about.caller.id} ${draft}`; // another person may sign in to this tab
  const [text] = useKept(textKey(draft), sessionStorage.getItem(textKey(draft)) ?? "");
  const [files, setFiles] = useKept<File[]>(filesKey(draft), []);
  const id = useMemo(() => newID("in_"), [text, files]); // trying again does not send twice
  const [box, picker] = [useRef<HTMLTextAreaElement>(null), useRef<HTMLInputElement>(null)];
  const [action, stopping] = [useAction(), useAction()];
  const scheduled = session.startsWith("scheduled~");
  const empty = text.trim() === "" && files.length === 0;
  const skills = /^\/\S*$/.test(text) ? (about.agents[0]?.skills ?? []).filter((s) => s.name.startsWith(text.slice(1))) : [];

  useEffect(() => {
    const typingElsewhere = document.activeElement?.matches("input, textarea"); // a session may be slow to open
    if (focus && !typingElsewhere && matchMedia("(pointer: fine)").matches) box.current?.focus();
  }, []);
  useLayoutEffect(() => {
    if (!box.current) return;
    box.current.style.height = "auto";
    box.current.style.height = `${box.current.scrollHeight}px`;
  }, [text]);

  function write(next: string, to = draft) {
    kept.set(textKey(to), next);
    if (next && next.length < 100_000) sessionStorage.setItem(textKey(to), next);
    else sessionStorage.removeItem(textKey(to));
  }

  /** Takes away what was sent. What was typed or attached meanwhile goes on to the session's own composer. */
  function clearSent() {
    const typed = kept.get(textKey(draft), text);
    const unsent = kept.get(filesKey(draft), files).filter((file) => !files.includes(file));
    write("");
    setFiles([]);
    write(typed.startsWith(text) ? typed.slice(text.length) : typed, session);
    kept.set(filesKey(session), unsent);
  }

  function attach(e: Event, list?: FileList | null) {
    if (!list?.length) return;
    e.preventDefault();
    setFiles([...files, ...list]);
  }

  /** Keys that are typed on a button would be shortcuts. On a phone the cursor would bring up the keyboard. */
  function returnCursor(e: Event) {
    if ((e.target as Element).closest("button") && !matchMedia("(pointer: coarse)").matches) box.current?.focus();
  }

  function submit(e: Event) {
    e.preventDefault();
    if (empty || (e instanceof KeyboardEvent && e.repeat)) return;
    action.run(async () => {
      if (files.reduce((sum, f) => sum + f.size, 0) > about.max_body)
        throw new Error(`The files are over the server's limit of ${size(about.max_body)}.`);
      await client.send(session, { id, text, files });
      clearSent();
      onSent?.();
    });
  }

  return (
    <form
      class="composer"
      onSubmit={submit}
      onClick={returnCursor}
      onDragOver={(e) => e.preventDefault()}
      onDrop={(e) => attach(e, e.dataTransfer?.files)}
    >
      <Problem>{action.error ?? stopping.error}</Problem>
      {skills.slice(0, 6).map((skill) => (
        <button
          key={skill.name}
          type="button"
          class="suggestion"
          onClick={() => (write(`/${skill.name} `), box.current?.focus())}
        >
          <b>/{skill.name}</b> <span>{skill.description}</span>
        </button>
      ))}
      {files.length > 0 && (
        <div class="actions">
          {files.map((file, i) => (
            <button
              key={i}
              type="button"
              class="chip"
              aria-label={`Remove ${file.name}`}
              onClick={() => setFiles(files.toSpliced(i, 1))}
            >
              {file.name} <Icon name="close" />
            </button>
          ))}
        </div>
      )}
      <div class="row">
        <button type="button" class="icon" aria-label="Attach files" title="Attach files" onClick={() => picker.current?.click()}>
          <Icon name="attach" />
        </button>
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={(e) => (attach(e, e.currentTarget.files), (e.currentTarget.value = ""))}
        />
        <textarea
          ref={box}
          data-main-input
          rows={1}
          aria-label="Message"
          placeholder={scheduled ? "A scheduled run takes no messages." : "Ask for something…"}
          disabled={scheduled}
          value={text}
          onInput={(e) => write(e.currentTarget.value)}
          onPaste={(e) => attach(e, e.clipboardData?.files)}
          onKeyDown={(e) => e.key === "Enter" && !e.shiftKey && !e.isComposing && submit(e)}
        />
        {stoppable && (
          <button
            type="button"
            class="icon outlined"
            aria-label="Stop"
            title="Stop"
            onClick={() => stopping.run(() => client.post("/v1/sessions/{id}/stop", { id: session }))}
          >
            <Icon name="stop" />
          </button>
        )}
        <button class="icon primary" aria-label="Send" title="Send" disabled={empty || action.busy}>
          <Icon name="send" />
        </button>
      </div>
    </form>
  );
}
