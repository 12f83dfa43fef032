// The sidebar's list of sessions, and the search through all of them.
import { useEffect, useState } from "preact/hooks";
import type { Result, SessionInfo } from "../client/types";
import { ago } from "../format";
import { messageOf, useClient, useThrottled } from "../hooks";
import { linkTo } from "../route";
import { Problem } from "./basics";

const foundAtOnce = 100;

interface Found {
  sessions: SessionInfo[];
  searching?: boolean;
  more?: boolean;
  error?: string;
}

/** The server looks through so many sessions at a time, so this goes on until it has enough or has seen all. */
function useSearch(q: string, wanted: number): Found {
  const client = useClient();
  const [found, setFound] = useState<Found>({ sessions: [], searching: true });
  useEffect(() => {
    if (!q) return setFound({ sessions: [], searching: true });
    const aborter = new AbortController();
    async function search() {
      let [sessions, cursor]: [SessionInfo[], string?] = [[]];
      do {
        const page: Result<"get", "/v1/sessions"> = await client.get(
          "/v1/sessions",
          { q, cursor, limit: foundAtOnce },
          aborter.signal,
        );
        [sessions, cursor] = [[...sessions, ...page.sessions], page.next];
        const enough = sessions.length >= wanted;
        setFound({ sessions, searching: Boolean(cursor) && !enough, more: Boolean(cursor) && enough });
      } while (cursor && sessions.length < wanted);
    }
    search().catch((error) => aborter.signal.aborted || setFound({ sessions: [], error: messageOf(error) }));
    return () => aborter.abort();
  }, [client, q, wanted]);
  return found;
}

export function Sessions({ recent, current, onMore }: { recent: SessionInfo[]; current?: string; onMore?: () => void }) {
  const [typed, setTyped] = useState("");
  const [wanted, setWanted] = useState(foundAtOnce);
  const q = useThrottled(typed.trim(), 200);
  const found = useSearch(q, wanted);
  const sessions = q ? found.sessions : recent;
  const more = q ? found.more && (() => setWanted(wanted + foundAtOnce)) : onMore;
  return (
    <>
      <input
        class="find"
        type="search"
        aria-label="Search sessions"
        placeholder="Search sessions"
        maxLength={120}
        value={typed}
        onInput={(e) => (setTyped(e.currentTarget.value), setWanted(foundAtOnce))}
      />
      <nav class="sessions" aria-label="Sessions">
        {sessions.map((s) => (
          <a key={s.id} href={linkTo(s.id)} aria-current={s.id === current && "page"} title={s.title}>
            <i class={`dot ${s.status}`} role="img" aria-label={s.status} />
            <span>{s.title ?? s.id}</span>
            <time dateTime={s.updated}>{ago(s.updated)}</time>
          </a>
        ))}
        {!q && sessions.length === 0 && <p class="muted">None yet.</p>}
        {q && found.searching && <p class="muted">Searching…</p>}
        {q && !found.searching && !found.error && sessions.length === 0 && <p class="muted">No title or id has these words.</p>}
        {q && <Problem>{found.error}</Problem>}
        {more && (
          <button class="link" onClick={more}>
            Older sessions
          </button>
        )}
      </nav>
    </>
  );
}
