// The rows of a change set: grouped by kind, searched, and ticked.
import type { ComponentChildren } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import type { Change, ChangeSet } from "../client/fold";
import { asText } from "../client/json";
import type { Row } from "../client/types";
import { exact, plural, visible } from "../format";
import { Foldable, TargetView } from "./basics";
import { nameOf, placeOf, type Position } from "./change";
import { Icon } from "./icon";
import { LongList } from "./list";

/** More rows than this get a search field, and scroll inside their card. */
const fewRows = 8;

export function UndoMark({ row }: { row: Row }) {
  return (
    <span class={row.undoable ? "undoable" : "undoable no"}>
      <Icon name={row.undoable ? "undo" : "alert"} />
      <span>
        {row.undoable ? "Can be undone" : "Cannot be undone"}
        {!row.undoable && row.no_undo && <small>: {visible(row.no_undo)}</small>}
      </span>
    </span>
  );
}

/** What all the rows share: where they go and as whom, and the start of their place there. */
function useShared({ changes }: ChangeSet) {
  return useMemo(() => {
    const targets = new Set(changes.map(({ row }) => asText(row.target)));
    const place = changes.map(placeOf).reduce((shared, next) => {
      const differs = shared.findIndex((part, i) => part !== next[i]);
      return differs < 0 ? shared : shared.slice(0, differs);
    });
    return { target: targets.size === 1 ? changes[0]?.row.target : undefined, place };
  }, [changes]);
}

export function Destination({ set }: { set: ChangeSet }) {
  const { target, place } = useShared(set);
  return <TargetView target={target} place={place.join("/")} />;
}

/** Every kind of change in a set that scrolls, so that none goes unseen at its end. */
function Kinds({ changes }: { changes: Change[] }) {
  const groups = useMemo(() => groupsOf(changes), [changes]);
  return groups.length < 2 ? null : (
    <ul class="kinds" aria-label="Kinds of change">
      {groups.map(([kind, { length, 0: first }]) => (
        <li key={kind} class={first?.row.undoable ? "chip" : "chip medium"}>
          {visible(first?.row.summary ?? "")} × {exact(length)}
          {!first?.row.undoable && ", cannot be undone"}
        </li>
      ))}
    </ul>
  );
}

/** What an undo leaves alone. */
export function Skipped({ set: { proposed } }: { set: ChangeSet }) {
  const { skipped = [] } = proposed;
  return skipped.length === 0 ? null : (
    <Foldable class="aside" summary={`${plural(skipped.length, "change")} left alone`} open={skipped.length <= fewRows}>
      {() => (
        <div class="long" role="list" aria-label="Left alone" tabIndex={0}>
          <LongList items={skipped} height={20}>
            {(write, i) => (
              <p key={i} role="listitem">
                <b>{nameOf(write)}</b> ({visible(write.reason)})
              </p>
            )}
          </LongList>
        </div>
      )}
    </Foldable>
  );
}

function wordsOf(change: Change): string {
  const { summary, subject, reason, fields = [] } = change.row;
  const values = fields.flatMap((f) => [f.title ?? f.name, f.old_label ?? f.old, f.new_label ?? f.new, f.diff]);
  return [summary, subject, reason, placeOf(change).join("/"), ...values].map(asText).join("\n").toLowerCase();
}

function groupsOf(changes: Change[]): [kind: string, changes: Change[]][] {
  const groups = new Map<string, Change[]>();
  for (const change of changes) {
    const { summary, undoable, no_undo, target } = change.row;
    const kind = asText([summary, undoable, no_undo, target]);
    const group = groups.get(kind) ?? [];
    group.push(change);
    groups.set(kind, group);
  }
  return [...groups];
}

interface Props {
  set: ChangeSet;
  /** Draws the checkbox for some rows, in a set that waits. */
  tick?: (changes: Change[], label: string) => ComponentChildren;
  children: (change: Change, position: Position) => ComponentChildren;
}

export function ChangeList({ set, tick, children }: Props) {
  const { changes } = set;
  const many = changes.length > fewRows;
  const { target, place } = useShared(set);
  const [query, setQuery] = useState("");
  const words = useMemo(() => (query ? changes.map(wordsOf) : []), [changes, query !== ""]);
  const found = useMemo(() => {
    const wanted = query.toLowerCase().split(/\s+/).filter(Boolean);
    return changes.filter((_, i) => wanted.every((word) => words[i]?.includes(word)));
  }, [changes, query]);
  const groups = useMemo(() => groupsOf(found), [found]);
  const mixed = useMemo(() => groups.flatMap(([, group]) => group).some((change, i) => change !== found[i]), [groups]);
  const box = useRef<HTMLDivElement>(null);

  function search(text: string) {
    setQuery(text);
    box.current?.scrollTo(0, 0);
  }

  return (
    <div class="changes" aria-live="off">
      {many && <Kinds changes={changes} />}
      {many && (
        <div class="finder">
          {tick && <label class="lead">{tick(found, query ? "All that match" : "All changes")}</label>}
          <Icon name="search" />
          <input
            type="search"
            aria-label="Search the changes"
            placeholder="Search"
            value={query}
            onInput={(e) => search(e.currentTarget.value)}
            onKeyDown={(e) => e.key === "Enter" && e.preventDefault()} // which would approve
          />
          <small role="status">{query && `${exact(found.length)} of ${exact(changes.length)} match`}</small>
          {tick && (
            <button
              type="button"
              class="skip"
              onClick={(e) => e.currentTarget.form?.querySelector<HTMLElement>(".answers button:enabled")?.focus()}
            >
              Skip to the answer
            </button>
          )}
        </div>
      )}
      <div class={many ? "long" : undefined} ref={box}>
        {groups.map(([kind, group]) => {
          const { row } = group[0] as Change;
          return (
            <div key={kind} role="group" aria-label={row.summary}>
              <div class="kind">
                {tick && <label class="lead">{tick(group, `All of: ${row.summary}`)}</label>}
                <h4>
                  {visible(row.summary)} {group.length > 1 && <small>× {exact(group.length)}</small>}
                </h4>
                <UndoMark row={row} />
                {!target && <TargetView target={row.target} />}
              </div>
              <div role="list">
                <LongList items={group} height={38}>
                  {(change, i) => children(change, [i, group.length, place.length])}
                </LongList>
              </div>
            </div>
          );
        })}
        {found.length === 0 && <p class="nothing">No change matches.</p>}
      </div>
      {mixed && <small class="order">They are made in the order of their numbers.</small>}
    </div>
  );
}
