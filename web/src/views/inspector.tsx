// One event of the timeline. For a model call, an operator also sees what was sent.
import { useMemo, useState } from "preact/hooks";
import type { Feed } from "../client/feed";
import { parse, pretty } from "../client/json";
import type { AnyEvent, Named, Result } from "../client/types";
import { size } from "../format";
import { useGet } from "../hooks";
import { Code, Problem, Segments } from "../parts/basics";
import { saveFile } from "../parts/file";
import { Icon } from "../parts/icon";
import { Retry } from "./retry";

type Sent = Result<"get", "/v1/sessions/{id}/requests/{seq}">;
type Part = "new" | "whole" | "event";

interface Props {
  feed: Feed;
  event: AnyEvent;
  operator?: boolean;
  onClose: () => void;
}

export function Inspector({ feed, event, operator, onClose }: Props) {
  const [part, setPart] = useState<Part>("new");
  const request = operator && event.name === "llm.requested" ? event : undefined;
  const key = `${event.session_id} ${event.seq}`;
  return (
    <aside class="inspector" aria-label="Event" data-wide={Boolean(request)}>
      <header>
        <h2 class="mono">{event.name}</h2>
        <button class="icon" aria-label="Close" onClick={onClose}>
          <Icon name="close" />
        </button>
      </header>
      {request && (
        <Segments<Part>
          label="Part"
          value={part}
          onChange={setPart}
          options={[
            ["new", "What is new"],
            ["whole", "All that was sent"],
            ["event", "Event"],
          ]}
        />
      )}
      {request && part !== "event" ? (
        <Request key={key} feed={feed} request={request} whole={part === "whole"} />
      ) : (
        <Code json text={pretty(event)} />
      )}
      {event.session_id === feed.id && <Retry key={`retry ${key}`} feed={feed} event={event} />}
    </aside>
  );
}

function Request({ feed, request, whole }: { feed: Feed; request: Named<"llm.requested">; whole: boolean }) {
  const { session_id: id, seq = 0 } = request;
  // A body is stored when its call ends.
  const ended = feed.of(id).events.some((e) => (e.seq ?? 0) > seq && (e.name === "llm.responded" || e.name === "agent.stopped"));
  const { value, error } = useGet("/v1/sessions/{id}/requests/{seq}", ended && { id, seq });
  if (!ended) return <p class="muted">The request can be read once the model has responded.</p>;
  if (!value) return <Problem>{error}</Problem>;
  if (whole || !value.changes) return <Whole sent={value} name={`request-${seq}.json`} explain={!whole} />;
  return (
    <>
      <small>
        {value.changes.length > 0 ? "Since" : "Nothing is new since"} the request at event {value.previous}.
      </small>
      {value.changes.map((change, i) => (
        <section key={i} class="difference">
          <h3>
            {change.old === undefined ? "Added" : change.new === undefined ? "Removed" : "Changed"}{" "}
            <span class="mono">{change.path}</span>
          </h3>
          {change.old !== undefined && (
            <del>
              <Code json text={pretty(change.old)} />
            </del>
          )}
          {change.new !== undefined && (
            <ins>
              <Code json text={pretty(change.new)} />
            </ins>
          )}
        </section>
      ))}
    </>
  );
}

function indented(body: string): string {
  try {
    return pretty(parse(body));
  } catch {
    return body; // a model of the operator's own may send anything
  }
}

function Whole({ sent: { body, previous }, name, explain }: { sent: Sent; name: string; explain: boolean }) {
  const [text, bytes] = useMemo(() => [indented(body), new Blob([body])], [body]);
  const why = previous
    ? "The request before it was not kept, so this is all of it. "
    : "It is the first request, so all is new. ";
  return (
    <>
      <div class="line">
        <span class="muted">
          {explain && why}
          {size(bytes.size)}, indented here.
        </span>
        <button
          class="icon"
          aria-label="Download the exact bytes"
          title="Download the exact bytes"
          onClick={() => saveFile(bytes, name)}
        >
          <Icon name="download" />
        </button>
      </div>
      <Code json text={text} />
    </>
  );
}
