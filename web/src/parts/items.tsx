// The entries of a conversation, a sub-agent's too.
import { createContext, type ComponentChildren } from "preact";
import { useContext, useErrorBoundary, useState } from "preact/hooks";
import type { Feed } from "../client/feed";
import { isOpen, isOwn, type Asking, type Call, type Item, type Reply } from "../client/fold";
import { asText, pretty, type Json } from "../client/json";
import type { Transcript } from "../client/transcript";
import type { AnyEvent, Named } from "../client/types";
import { count, plural } from "../format";
import { ApprovalCard } from "./approval";
import { Code, Foldable, Note, Problem } from "./basics";
import { CallCard, StateMark, stateOf, verdict } from "./call";
import { ComponentView } from "./component";
import { FileCard } from "./file";
import { Icon } from "./icon";
import { Link, Markdown } from "./markdown";
import { OutcomeCard } from "./outcome";
import { Ending, ForkMark } from "./progress";
import { questionOf, RequestCard } from "./request";

const itemsAtOnce = 60;

/** Gives what goes below a person's message. */
export const BelowMessage = createContext<(message: Named<"message.text">) => ComponentChildren>(() => null);

export function Items({ feed, transcript }: { feed: Feed; transcript: Transcript }) {
  // Counted from the start, so that new entries never push out one that is being read.
  const [first, setFirst] = useState(() => Math.max(transcript.fold.items.length - itemsAtOnce, 0));
  // What waits for a person stays in reach, however much has come since.
  const earlier = transcript.fold.items.slice(0, first).filter(isOpen);
  return (
    <>
      {first > 0 && (
        <button class="link" onClick={() => setFirst(Math.max(first - 4 * itemsAtOnce, 0))}>
          Show earlier ({count(first)})
        </button>
      )}
      {[...earlier, ...transcript.from(first)].map((item) => (
        <Contained key={item.key}>
          <ItemView item={item} feed={feed} transcript={transcript} />
        </Contained>
      ))}
    </>
  );
}

/** One entry that cannot be drawn must not take the conversation with it. */
function Contained({ children }: { children: ComponentChildren }) {
  const failed = Boolean(useErrorBoundary()[0]);
  return failed ? <Problem>This entry cannot be shown. The timeline has its data.</Problem> : <>{children}</>;
}

function ItemView({ item, feed, transcript }: { item: Item; feed: Feed; transcript: Transcript }) {
  switch (item.kind) {
    case "reply":
      return <ReplyView reply={item} />;
    case "call":
      if (item.tool === "ask_person" && item.asked) return null; // its request says it all
      if (isOwn(item, "undo") && (item.by || item.inner)) return <Undo call={item} />;
      return item.child ? <SubAgent call={item} feed={feed} /> : <CallCard call={item} />;
    case "set": {
      const { path } = item.proposed;
      if (item === transcript.fold.arriving) return null;
      if (item.waiting > 0 && transcript === feed.root) return <ApprovalCard set={item} />;
      if (!path) return <OutcomeCard set={item} />;
      // A sub-agent's set is copied to the top to be answered. That agent's card has its outcome.
      const what = `${plural(item.changes.length, "change")} for ${path}`;
      return transcript === feed.root ? <Note icon="shield">{`${what}: ${verdict(item.answer)}`}</Note> : null;
    }
    case "request":
      if (transcript !== feed.root) return null; // a sub-agent's is copied to the top, and answered there
      return item.open ? <RequestCard asking={item} /> : <Settled asking={item} />;
    case "event":
      if (item.event.name === "message.text" && transcript !== feed.root) return null; // the task heads the card
      if (item.event.name === "ui.component")
        return <ComponentView event={item.event} session={feed.id} artifacts={transcript.fold.artifacts} />;
      if (item.event.name === "agent.stopped") return <Ending end={item.event} root={transcript === feed.root} />;
      return <EventView event={item.event} attempt={item.attempt} />;
  }
}

function ReplyView({ reply }: { reply: Reply }) {
  const thinking = reply.writing && !reply.text;
  return (
    <article class="reply" aria-busy={reply.writing}>
      {reply.thought && (
        <Foldable class="aside" open={thinking} summary={thinking ? "Thinking…" : "Reasoning"}>
          {() => <Markdown text={reply.thought} />}
        </Foldable>
      )}
      {reply.text && <Markdown text={reply.text} />}
      {reply.stopped && <small>This answer was stopped before it was finished.</small>}
      {reply.sources && (
        <ul class="sources" aria-label="Sources">
          {reply.sources.map((source) => (
            <li key={source} class="chip">
              <Icon name="file" />
              <Link href={source}>{source}</Link>
            </li>
          ))}
        </ul>
      )}
    </article>
  );
}

/** A table or a chart is meant for the person, so the card that holds one stays open. */
function shows(feed: Feed, call: Call): boolean {
  const { fold } = feed.child(call);
  return fold.shows || fold.delegations.some((inner) => shows(feed, inner));
}

function SubAgent({ call, feed }: { call: Call; feed: Feed }) {
  const state = stateOf(call);
  const summary = (
    <>
      <StateMark state={state} />
      <b>{call.child?.agent}</b>
      <span class="task">{call.child?.task}</span>
      <small>sub-agent</small>
    </>
  );
  return (
    <Foldable class="card call agent" summary={summary} open={state === "running" || state === "waiting" || shows(feed, call)}>
      {() => (
        <div class="thread">
          <Items feed={feed} transcript={feed.child(call)} />
        </div>
      )}
    </Foldable>
  );
}

/** An undo's set says the rest, unless nothing was left to put in one. */
function Undo({ call: { by, end, inner } }: { call: Call }) {
  if (!end || inner?.set) return <Note icon="undo">{by ? `${by} asked to undo` : "Undoing"}</Note>;
  return <Problem>{end.name === "action.rejected" ? end.reason : end.error}</Problem>;
}

function Settled({ asking }: { asking: Asking }) {
  const { request, answer } = asking;
  if (request.name === "approval.requested") {
    // The call's own card tells it, unless that is inside a sub-agent's.
    return request.path ? <Note icon="shield">{`${request.tool} for ${request.path}: ${verdict(answer)}`}</Note> : null;
  }
  if (request.for_page) return null; // so does this one's
  const given = answer?.files?.map((f) => f.name) ?? leaves(answer?.value);
  return (
    <Note icon="question">
      {questionOf(request)} <b>{given.join(", ").slice(0, 200)}</b> <small>{verdict(answer, true)}</small>
    </Note>
  );
}

function leaves(value?: Json): string[] {
  if (value === undefined) return [];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(leaves) : [asText(value)];
}

function EventView({ event: e, attempt }: { event: AnyEvent; attempt?: number }) {
  const below = useContext(BelowMessage);
  switch (e.name) {
    case "message.text":
      return (
        <>
          <p class="mine bubble plain">{e.text}</p>
          {below(e)}
        </>
      );
    case "message.json":
      return (
        <div class="mine">
          <Code json text={pretty(e.value)} />
        </div>
      );
    case "message.file":
      return (
        <div class="mine">
          <FileCard event={e} />
        </div>
      );
    case "artifact.created":
      return <FileCard event={e} />;
    case "session.forked":
      return <ForkMark event={e} />;
    case "error.occurred":
      return <Note icon="alert">{attempt ? `Attempt ${attempt} failed: ${e.message}` : e.message}</Note>;
    case "skill.activation.event":
      return <Note icon="spark">Using the skill {e.skill}</Note>;
    case "agent.hierarchy":
      return <Note icon="agent">{e.agent} took over</Note>;
    case "approval.revoked":
      return <Note icon="shield">{`${e.tool} needs approval again: withdrawn by ${e.by}`}</Note>;
    case "state.changed":
      return <Note icon="chevron">{e.from ? `${e.from} → ${e.to}` : e.to}</Note>;
    case "history.compacted":
      return <Note icon="clock">{`Older history was summarised, from ${count(e.before)} to ${count(e.after)} tokens`}</Note>;
    default:
      return (
        <Foldable class="aside" summary={e.name}>
          {() => <Code json text={pretty(e)} />}
        </Foldable>
      );
  }
}
