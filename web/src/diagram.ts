// Lays a flow out.
import { graphlib, layout } from "@dagrejs/dagre";
import type { Result, Schemas } from "./client/types";

type Transition = Schemas["Transition"];
type Diagram = Schemas["Diagram"];
export type Activity = Result<"get", "/v1/flow/activity">;

interface Point {
  x: number;
  y: number;
}

interface Box extends Point {
  width: number;
  height: number;
}

export const stateName = (name: string) => name || "any state";
export const shorten = (text: string) => (text.length > 44 ? `${text.slice(0, 43)}…` : text);

export const lineHeight = 14;

/** Narrow labels keep the diagram narrow. */
const wrap = (text: string) => shorten(text).match(/\S.{0,15}(?:(?=\s|$)|(?<=[._]))|\S{1,16}/gu) ?? [""];

/** The runtime's own moves. They may lead from any state to any other, so only those that were made are drawn. */
const unplanned = new Map([
  ["back", "back after a failure"],
  ["reset", "reset"],
]);

export interface Edge extends Transition {
  words: string;
  unplanned?: boolean;
}

export function edgesOf({ states, transitions }: Diagram, activity: Activity): Edge[] {
  const returns = states.filter((s) => s.returns).map((s) => ({ from: s.name, to: "", reason: "return" }));
  const known = (name: string) => states.some((s) => s.name === name);
  const made = activity.transitions
    .filter(({ from, to, reason }) => unplanned.has(reason) && known(from) && known(to))
    .map(({ from, to, reason }) => ({ from, to, reason, words: unplanned.get(reason) ?? reason, unplanned: true }))
    .sort((a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b))); // they come in the order of their counts
  return [...[...transitions, ...returns].map((t) => ({ ...t, words: t.reason })), ...made];
}

/** Sizes leave room for the counts, so that nothing moves when they change. */
export function arrange({ states }: Diagram, edges: Edge[]) {
  const nodes: Diagram["states"] = edges.some((t) => !t.from || !t.to) ? [...states, { name: "" }] : states;
  const id = (name: string) => String(nodes.findIndex((s) => s.name === name));
  const size = { nodesep: 20, edgesep: 12, ranksep: 30, marginx: 12, marginy: 12, width: 0, height: 0 };
  const graph = new graphlib.Graph({ multigraph: true }).setGraph(size);
  const boxes = nodes.map((state, i) => {
    const box: Box = { x: 0, y: 0, width: Math.max(130, 8 * shorten(state.name).length + 24), height: 44 };
    graph.setNode(String(i), box);
    return { state, box };
  });
  const lines = edges.map((transition, i) => {
    const words = wrap(transition.words);
    const label = {
      x: 0,
      y: 0,
      width: 6.2 * Math.max(...words.map((line) => line.length)) + 34,
      height: lineHeight * words.length + 4,
      labelpos: "c",
      points: [] as Point[],
    };
    graph.setEdge(id(transition.from), id(transition.to), label, String(i));
    return { transition, label, words };
  });
  layout(graph);
  // The layout leaves room for a loop on the right of its state, but does not join it to the box.
  for (const { transition, label } of lines) {
    const box = boxes[Number(id(transition.from))]?.box;
    if (!box || transition.from !== transition.to) continue;
    const x = box.x + box.width / 2;
    const [bend, rise] = [(x + label.x) / 2, label.height / 2 + 9];
    label.y = box.y;
    label.points = [
      { x, y: box.y - 12 },
      { x: bend, y: box.y - rise },
      { x: label.x, y: box.y },
      { x: bend, y: box.y + rise },
      { x, y: box.y + 12 },
    ];
  }
  return { size, boxes, lines };
}

/** A smooth line that passes through each point, and so through the label, which is on one. */
export function curve(points: Point[]): string {
  // Where a line turns back along an axis, it has no slope along it, and so does not overshoot.
  const slope = (before: number, at: number, after: number) =>
    (at - before) * (after - at) < 0 ? 0 : Math.sign(after - before) * Math.min(Math.abs(at - before), Math.abs(after - at));
  const handle = (i: number, side: number) => {
    const p = points[i] as Point;
    const [before = p, after = p] = [points[i - 1], points[i + 1]];
    const along = (axis: keyof Point) => p[axis] + (side * slope(before[axis], p[axis], after[axis])) / 2;
    return `${along("x")} ${along("y")}`;
  };
  return points.map((p, i) => (i === 0 ? `M${p.x} ${p.y}` : `C${handle(i - 1, 1)} ${handle(i, -1)} ${p.x} ${p.y}`)).join("");
}

export function timesTaken(t: Transition, diagram: Diagram, activity: Activity): number {
  const hasOwn = (from: string) =>
    diagram.transitions.some((own) => own.from === from && own.to === t.to && own.reason === t.reason);
  return activity.transitions
    .filter(
      (move) => move.reason === t.reason && (!t.to || move.to === t.to) && (t.from ? move.from === t.from : !hasOwn(move.from)),
    )
    .reduce((sum, move) => sum + move.count, 0);
}
