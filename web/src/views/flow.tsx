// The flow as a diagram, with what one session or all of them did in it.
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { arrange, curve, edgesOf, lineHeight, shorten, stateName, timesTaken, type Activity } from "../diagram";
import { count, plural } from "../format";
import { useGet, usePulse } from "../hooks";
import { Page, Problem } from "../parts/basics";

export function FlowView() {
  const { value, error } = useGet("/v1/flow/activity", {}, usePulse(5000));
  return (
    <Page title="Flow">
      <Problem>{error}</Problem>
      {value && <Flow activity={value} />}
      {value?.partial && <p class="muted">These figures cover the {plural(value.sessions, "session")} most recently updated.</p>}
    </Page>
  );
}

export function SessionFlow({ id, seq }: { id: string; seq: number }) {
  const { value, error } = useGet("/v1/sessions/{id}/flow", { id }, seq);
  return (
    <div class="scroll">
      <div class="page">
        <Problem>{error}</Problem>
        {value && <Flow activity={value} single />}
      </div>
    </div>
  );
}

/** A diagram shrinks to fit, but not so far that it cannot be read. */
const leastScale = 0.6;

function Flow({ activity, single }: { activity: Activity; single?: boolean }) {
  const { value: diagram, error } = useGet("/v1/flow", {});
  const edges = diagram ? edgesOf(diagram, activity) : [];
  const drawing = useMemo(() => diagram && arrange(diagram, edges), [diagram, JSON.stringify(edges)]);
  // On a phone it may still be wider than its card, which then begins at a state that matters.
  const card = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    const state = card.current?.querySelector('[data-present="true"]') ?? card.current?.querySelector(".state");
    state?.scrollIntoView({ block: "nearest", inline: "center" });
  }, [diagram]);
  if (!diagram || !drawing) return <Problem>{error}</Problem>;
  const { size, boxes, lines } = drawing;
  const figure = (counts: Record<string, number>, name: string) => (Object.hasOwn(counts, name) && counts[name]) || 0;
  return (
    <section ref={card} class="card flow" aria-label="Flow" tabIndex={0}>
      <svg
        viewBox={`0 0 ${size.width} ${size.height}`}
        style={{
          maxWidth: `${size.width}px`,
          minWidth: `${leastScale * size.width}px`,
          minHeight: `${leastScale * size.height}px`,
        }}
      >
        <marker
          id="arrow"
          viewBox="0 0 8 8"
          refX="8"
          refY="4"
          markerWidth="9"
          markerHeight="9"
          markerUnits="userSpaceOnUse"
          orient="auto"
        >
          <path d="M0 0L8 4L0 8z" />
        </marker>
        {lines.map(({ transition: t, label, words }, i) => {
          const times = timesTaken(t, diagram, activity);
          const name = `${stateName(t.from)} to ${stateName(t.to)}: ${t.words}, ${plural(times, "time")}`;
          return (
            <g key={i} class="transition" data-taken={times > 0} data-unplanned={t.unplanned} role="img" aria-label={name}>
              <title>{name}</title>
              <path d={curve(label.points)} marker-end="url(#arrow)" />
              {words.map((line, n) => (
                <text key={n} x={label.x} y={label.y + (n - (words.length - 1) / 2) * lineHeight}>
                  {line} {times > 0 && n === words.length - 1 && <tspan>×{count(times)}</tspan>}
                </text>
              ))}
            </g>
          );
        })}
        {boxes.map(({ state, box }, i) => {
          const [present, missed] = [figure(activity.present, state.name), figure(activity.missed, state.name)];
          const notes = [
            present > 0 && (single ? "current" : plural(present, "session")),
            missed > 0 && `${count(missed)} missed`,
          ];
          const note = notes.filter(Boolean).join(", ");
          const kind = i === 0 ? "initial" : state.global ? "global" : state.name ? "" : "any";
          const name = [stateName(state.name), note].filter(Boolean).join(", ");
          return (
            <g key={i} class="state" data-kind={kind} data-present={present > 0} role="img" aria-label={name}>
              <title>{name}</title>
              <rect
                x={box.x - box.width / 2}
                y={box.y - box.height / 2}
                width={box.width}
                height={box.height}
                rx={i === 0 ? 22 : 10}
              />
              <text x={box.x} y={box.y - (note ? 8 : 0)}>
                {shorten(stateName(state.name))}
              </text>
              <text class="figures" x={box.x} y={box.y + 10} data-missed={missed > 0}>
                {note}
              </text>
            </g>
          );
        })}
      </svg>
    </section>
  );
}
