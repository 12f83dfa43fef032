// The flow as a diagram, with what one session or all of them did in it.
import { graphlib, layout } from "@dagrejs/dagre";
import { useMemo } from "preact/hooks";
import type { Result, Schemas } from "../client/types";
import { count, plural } from "../format";
import { useGet, usePulse } from "../hooks";
import { Page, Problem } from "../parts/basics";

type Transition = Schemas["Transition"];
type Diagram = Schemas["Diagram"];
type Activity = Result<"get", "/v1/flow/activity">;

interface Point {
  x: number;
  y: number;
}

interface Box extends Point {
  width: number;
  height: number;
}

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

const stateName = (name: string) => name || "any state";
const shorten = (text: string) => (text.length > 44 ? `${text.slice(0, 43)}…` : text);

/** Sizes leave room for the counts, so that nothing moves when they change. */
function arrange({ states, transitions }: Diagram) {
  const edges = [...transitions, ...states.filter((s) => s.returns).map((s) => ({ from: s.name, to: "", reason: "return" }))];
  const nodes: Diagram["states"] = edges.some((t) => !t.from || !t.to) ? [...states, { name: "" }] : states;
  const id = (name: string) => String(nodes.findIndex((s) => s.name === name));
  const size = { nodesep: 36, edgesep: 24, ranksep: 44, marginx: 12, marginy: 12, width: 0, height: 0 };
  const graph = new graphlib.Graph({ multigraph: true }).setGraph(size);
  const boxes = nodes.map((state, i) => {
    const box: Box = { x: 0, y: 0, width: Math.max(150, 8 * shorten(state.name).length + 32), height: 50 };
    graph.setNode(String(i), box);
    return { state, box };
  });
  const lines = edges.map((transition, i) => {
    const label = {
      x: 0,
      y: 0,
      width: 6.2 * shorten(transition.reason).length + 40,
      height: 18,
      labelpos: "c",
      points: [] as Point[],
    };
    graph.setEdge(id(transition.from), id(transition.to), label, String(i));
    return { transition, label };
  });
  layout(graph);
  // The layout leaves room for a loop on the right of its state, but does not join it to the box.
  for (const { transition, label } of lines) {
    const box = boxes[Number(id(transition.from))]?.box;
    if (!box || transition.from !== transition.to) continue;
    const [x, top, bottom] = [box.x + box.width / 2 - 4, box.y - 15, box.y + 15];
    label.points = [
      { x, y: top },
      { x: label.x, y: top },
      { x: label.x, y: bottom },
      { x, y: bottom },
    ];
  }
  return { size, boxes, lines };
}

/** A line through points, with rounded corners. */
function curve(points: Point[]): string {
  const at = (p: Point) => `${p.x} ${p.y}`;
  const steps = points.map((p, i) => {
    const next = points[i + 1];
    if (i === 0 || !next) return `${i === 0 ? "M" : "L"}${at(p)}`;
    return `Q${at(p)} ${at({ x: (p.x + next.x) / 2, y: (p.y + next.y) / 2 })}`;
  });
  return steps.join("");
}

function timesTaken(t: Transition, diagram: Diagram, activity: Activity): number {
  const hasOwn = (from: string) =>
    diagram.transitions.some((own) => own.from === from && own.to === t.to && own.reason === t.reason);
  return activity.transitions
    .filter(
      (move) => move.reason === t.reason && (!t.to || move.to === t.to) && (t.from ? move.from === t.from : !hasOwn(move.from)),
    )
    .reduce((sum, move) => sum + move.count, 0);
}

function Flow({ activity, single }: { activity: Activity; single?: boolean }) {
  const { value: diagram, error } = useGet("/v1/flow", {});
  const drawing = useMemo(() => diagram && arrange(diagram), [diagram]);
  if (!diagram || !drawing) return <Problem>{error}</Problem>;
  const { size, boxes, lines } = drawing;
  const figure = (counts: Record<string, number>, name: string) => (Object.hasOwn(counts, name) && counts[name]) || 0;
  return (
    <section class="card flow" aria-label="Flow" tabIndex={0}>
      <svg width={size.width} height={size.height}>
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
        {lines.map(({ transition: t, label }, i) => {
          const times = timesTaken(t, diagram, activity);
          const name = `${stateName(t.from)} to ${stateName(t.to)}: ${t.reason}, ${plural(times, "time")}`;
          return (
            <g key={i} class="transition" data-taken={times > 0} role="img" aria-label={name}>
              <title>{name}</title>
              <path d={curve(label.points)} marker-end="url(#arrow)" />
              <text x={label.x} y={label.y}>
                {shorten(t.reason)} {times > 0 && <tspan>×{count(times)}</tspan>}
              </text>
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
                rx={i === 0 ? 25 : 10}
              />
              <text x={box.x} y={box.y - (note ? 8 : 0)}>
                {shorten(stateName(state.name))}
              </text>
              <text class="figures" x={box.x} y={box.y + 11} data-missed={missed > 0}>
                {note}
              </text>
            </g>
          );
        })}
      </svg>
    </section>
  );
}
