// What is inside <errand-chat>: the console's chat, for one caller and one session.
import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { newID } from "../client/client";
import type { PageTool } from "../client/page";
import type { About, AnyEvent } from "../client/types";
import { useClient, useFeed, useGet } from "../hooks";
import { Note, Problem } from "../parts/basics";
import { Chat } from "../parts/chat";
import { Composer } from "../parts/composer";
import { Icon } from "../parts/icon";
import { Notices } from "../parts/notices";
import { usePageCalls } from "./calls";

/** What the element and the widget have in common. */
export interface Handle {
  session?: string;
  /** The messages that the page has given, and that have yet to be sent. */
  waiting: { id: string; text: string; resolve: () => void; reject: (error: unknown) => void }[];
}

interface Props {
  /** Tells this chat from others in the same site. */
  place: string;
  /** The session that the page has chosen, if any. */
  session?: string;
  greeting?: string;
  signIns: number;
  tools: PageTool[];
  handle: Handle;
  onEvent: (e: AnyEvent) => void;
}

export function Widget(props: Props) {
  const client = useClient();
  const [attempt, setAttempt] = useState(0);
  const [refused, setRefused] = useState(false);
  const { value: about, error } = useGet("/v1/about", {}, `${props.signIns} ${attempt}`);
  useEffect(() => setRefused(false), [about]);
  useEffect(() => {
    const refuse = () => setRefused(true);
    client.addEventListener("refused", refuse);
    return () => client.removeEventListener("refused", refuse);
  }, [client]);

  const problem = refused ? "You are not signed in." : error;
  useEffect(() => {
    if (problem) for (const { reject } of props.handle.waiting.splice(0)) reject(new Error(problem));
  });
  if (problem) {
    return (
      <div class="start">
        <Problem>{problem}</Problem>
        <button onClick={() => setAttempt(attempt + 1)}>Try again</button>
      </div>
    );
  }
  return about ? <Sessions key={about.caller.name} {...props} about={about} /> : null;
}

/** A tab keeps its conversation across reloads, and each caller has their own. */
function Sessions(props: Props & { about: About }) {
  const key = `errand.session.${props.place} ${props.about.caller.name}`;
  const [own, setOwn] = useState(() => sessionStorage.getItem(key));
  const fresh = useMemo(() => newID("chat_"), [own]);
  const [begun, setBegun] = useState({ id: "", times: 0, typed: false });
  const id = props.session ?? own ?? fresh;
  props.handle.session = id;

  function onSent(typed: boolean) {
    if (!props.session) {
      sessionStorage.setItem(key, id);
      setOwn(id);
    }
    setBegun({ id, times: begun.times + 1, typed });
  }
  function startOver() {
    sessionStorage.removeItem(key);
    setOwn(null);
  }
  const start = <Start {...props} id={id} onSent={onSent} />;
  return (
    <>
      {id === fresh ? (
        start
      ) : (
        <Conversation
          key={`${id} ${begun.times}`}
          {...props}
          id={id}
          isNew={begun.id === id}
          typed={begun.typed}
          start={start}
          onNew={props.session ? undefined : startOver}
        />
      )}
      <Notices />
    </>
  );
}

/** Sends what the page has given. */
function useSending({ waiting }: Handle, session: string | false, onSent?: () => void) {
  const client = useClient();
  useEffect(() => {
    if (!session || waiting.length === 0) return;
    const messages = waiting.splice(0);
    void (async () => {
      for (const { id, text, resolve, reject } of messages)
        await client.send(session, { id, text }).then(onSent).then(resolve, reject);
    })();
  });
}

function Start({ id, about, greeting, handle, onSent }: Props & { id: string; about: About; onSent: (typed: boolean) => void }) {
  useSending(handle, id, () => onSent(false));
  return (
    <div class="chat">
      <div class="start">
        <p>{greeting ?? about.agents[0]?.description ?? "What needs doing?"}</p>
      </div>
      <Composer session={id} about={about} draft={`start.${about.caller.name}`} onSent={() => onSent(true)} />
    </div>
  );
}

interface ConversationProps extends Props {
  id: string;
  about: About;
  /** It began here a moment ago, so all its events are news to the page. */
  isNew: boolean;
  /** The person wrote its first message, and so keeps the cursor. */
  typed: boolean;
  /** Is shown while the session does not exist. */
  start: VNode;
  onNew?: () => void;
}

function Conversation({ id, about, isNew, typed, start, tools, handle, onEvent, onNew }: ConversationProps) {
  const feed = useFeed(id);
  feed.onEvent = (e, past) => (isNew || !past) && onEvent(e);
  usePageCalls(feed, tools);
  useSending(handle, feed.loaded && feed.state !== "missing" && id);
  if (feed.state === "missing") return start;
  return (
    <>
      <header class="top">
        <span role="status">{feed.state === "reconnecting" && <Note icon="alert">Reconnecting…</Note>}</span>
        {onNew && (
          <button class="icon" aria-label="New chat" title="New chat" onClick={onNew}>
            <Icon name="plus" />
          </button>
        )}
      </header>
      {feed.loaded && <Chat feed={feed} about={about} focus={isNew && typed} />}
    </>
  );
}
