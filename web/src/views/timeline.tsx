import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Feed } from "../client/feed";
import type { AnyEvent } from "../client/types";
import { duration, plural } from "../format";
import { useSize, useThrottled } from "../hooks";
import { Segments } from "../parts/basics";
import { failed, summary, toneOf, waterfall, type Row } from "../waterfall";
import { Inspector } from "./inspector";

const rowHeight = 32;
const step = /^(message\.|llm\.responded|action\.(completed|rejected)|tools\.selected|request\.|changes\.|error\.)/;

export function Timeline({ feed, operator }: { feed: Feed; operator?: boolean }) {
  const [steps, setSteps] = useState(false);
  const [query, setQuery] = useState("");
  const [chosen, setChosen] = useState<AnyEvent>();
  const [scrolled, setScrolled] = useState(0);
  const [ref, { height }] = useSize<HTMLDivElement>();
  // Laying out reads every event, so a long log that grows is laid out less often.
  const version = useThrottled(feed.version, feed.root.events.length / 20);
  const all = useMemo(() => waterfall(feed), [feed, version]);
  const rows = useMemo(() => {
    const words = query.toLowerCase().match(/\S+/g);
    function fits({ event, path }: Row) {
      const text = `${event.name} ${path} ${summary(event)} ${failed(event) ? "failed" : ""}`.toLowerCase();
      return words?.every((word) => text.includes(word));
    }
    return all.filter((row) => (!steps || step.test(row.event.name)) && (!words || fits(row)));
  }, [all, steps, query]);

  function move(e: KeyboardEvent) {
    const at = rows.findIndex((row) => row.event === chosen);
    const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: rows.length - 1 }[e.key];
    if (to === undefined || !rows[to]) return;
    e.preventDefault();
    setChosen(rows[to].event);
  }

  // On a phone, the inspector takes the place of most rows.
  useLayoutEffect(() => {
    const at = rows.findIndex((row) => row.event === chosen);
    if (at < 0 || !ref.current) return;
    ref.current.scrollTop = Math.min(Math.max(ref.current.scrollTop, (at + 1) * rowHeight - height), at * rowHeight);
  }, [chosen, height]);

  // Only the rows in view exist, so a long log costs no more than a short one.
  const built = Math.ceil(height / rowHeight) + 20;
  const from = Math.max(Math.min(Math.floor(scrolled / rowHeight) - 10, rows.length - built), 0); // a filter shortens the list
  const inView = rows.slice(from, from + built);
  return (
    <div class="timeline">
      <div class="toolbar">
        <input
          data-main-input
          type="search"
          aria-label="Filter events"
          placeholder="Filter"
          value={query}
          onInput={(e) => setQuery(e.currentTarget.value)}
        />
        <Segments
          label="Detail"
          value={steps}
          onChange={setSteps}
          options={[
            [false, "Every event"],
            [true, "Steps"],
          ]}
        />
        <small>{plural(rows.length, "event")}</small>
        <ul class="legend">
          <li>
            <i class="family-llm" /> Model
          </li>
          <li>
            <i class="family-action" /> Tool
          </li>
          <li>
            <i class="tone-bad" /> Failed
          </li>
        </ul>
      </div>
      <div class="panes">
        <div
          class="scroll rows"
          ref={ref}
          role="listbox"
          aria-label="Events"
          aria-activedescendant={chosen && "chosen-event"}
          tabIndex={0}
          onKeyDown={move}
          onScroll={(e) => setScrolled(e.currentTarget.scrollTop)}
        >
          <div style={{ height: `${rows.length * rowHeight}px`, paddingTop: `${from * rowHeight}px` }}>
            {inView.map((row, i) => (
              <RowView key={from + i} row={row} chosen={row.event === chosen} onClick={() => setChosen(row.event)} />
            ))}
          </div>
        </div>
        {chosen && <Inspector feed={feed} event={chosen} operator={operator} onClose={() => setChosen(undefined)} />}
      </div>
    </div>
  );
}

function RowView({
  row: { event, path, end, took, scale, first },
  chosen,
  onClick,
}: {
  row: Row;
  chosen: boolean;
  onClick: () => void;
}) {
  const share = (ms: number) => `${(100 * ms) / Math.max(scale.length, 1)}%`;
  const length = Math.min(took ?? 0, end);
  return (
    <div
      class={`event ${toneOf(event)}`}
      id={chosen ? "chosen-event" : undefined}
      role="option"
      aria-selected={chosen}
      data-first={first}
      onClick={onClick}
    >
      <span class="seq">{event.seq}</span>
      <span class="name">{event.name}</span>
      <span class="what">
        {path && <span class="chip">{path}</span>} {summary(event).slice(0, 300)}
      </span>
      <span class="track">
        <i class={took === undefined ? "instant" : "span"} style={{ left: share(end - length), width: share(length) }} />
      </span>
      <span class="took">{took !== undefined && duration(took)}</span>
    </div>
  );
}
