import { count, exact, percent } from "../format";
import { useSize } from "../hooks";
import { Foldable } from "./basics";

export interface Series {
  name: string;
  /** NaN leaves a gap. */
  values: number[];
  /** A class that sets the colour. By default the series' place does. */
  tone?: string;
}

interface Props {
  kind: "bar" | "stack" | "line";
  title: string;
  labels: string[];
  series: Series[];
  /** Writes a value. Without it the scale is rounded, and everything else has every digit. */
  format?: (value: number) => string;
}

const tone = (i: number) => `tone-${i % 6}`;
const [height, left, top, bottom] = [190, 52, 8, 24];
/** A generous width of a character in a label, and of one from the scripts that are twice as wide. */
const textWidth = (text: string) => 6.5 * (text.length + (text.match(/[\u1100-\uffff]/g)?.length ?? 0)) + 6;
const widest = (texts: string[]) => texts.reduce((most, text) => Math.max(most, textWidth(text)), 0);

/** Round values that cover the range from low to high, and zero. */
function ticks(low: number, high: number, whole: boolean): number[] {
  const rough = (high - low || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(whole ? 1 : 0, power * ([1, 2, 5].find((m) => m * power >= rough) ?? 10));
  const first = Math.floor(low / step);
  return Array.from({ length: Math.max(Math.ceil(high / step) - first, 1) + 1 }, (_, i) => (first + i) * step);
}

const at = (s: Series, i: number) => s.values[i] ?? NaN;

export function Chart(props: Props) {
  const [ref, { width }] = useSize<HTMLDivElement>();
  const { kind, labels, series, format = exact } = props;
  // Each bar needs its label, whereas a line can do with a few.
  const sideways = kind === "bar" && widest(labels) * labels.length > width - left;
  return (
    <div class="chart" ref={ref}>
      {width > 0 && (sideways ? <Bars {...props} /> : <Plot {...props} width={width} />)}
      <Legend entries={series} />
      {!sideways && (
        <Foldable class="values" summary="Values">
          {() => <Values labels={labels} series={series} format={format} />}
        </Foldable>
      )}
    </div>
  );
}

/** What a tooltip tells, for a finger, a keyboard and a screen reader. */
function Values({ labels, series, format }: Required<Pick<Props, "labels" | "series" | "format">>) {
  return (
    <div class="table" tabIndex={0}>
      <table>
        <thead>
          <tr>
            <td />
            {series.map((s, n) => (
              <th key={n} class="right">
                {s.name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {labels.map((label, i) => (
            <tr key={i}>
              <td>{label}</td>
              {series.map((s, n) => (
                <td key={n} class="right">
                  {Number.isFinite(at(s, i)) && format(at(s, i))}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Bars that lie on their side, which leaves room for every label and value. */
function Bars({ title, labels, series, format = exact }: Props) {
  const values = series.flatMap((s) => s.values).filter(Number.isFinite);
  const low = values.reduce((a, b) => Math.min(a, b), 0);
  const range = values.reduce((a, b) => Math.max(a, b), 0) - low || 1;
  const share = (length: number) => `${(100 * length) / range}%`;
  const bar = (value: number) => ({ marginLeft: share(Math.min(value, 0) - low), width: share(Math.abs(value)) });
  return (
    <dl class="bars" aria-label={title} tabIndex={0}>
      {labels.map((label, i) => [
        <dt key={i} style={{ gridRowEnd: `span ${series.length}` }}>
          {label}
        </dt>,
        series.map((s, n) => (
          <dd key={n} title={s.name} class={s.tone ?? tone(n)}>
            <span>{Number.isFinite(at(s, i)) && <i style={bar(at(s, i))} />}</span>
            {Number.isFinite(at(s, i)) && format(at(s, i))}
          </dd>
        )),
      ])}
    </dl>
  );
}

const distinct = (texts: string[]) => new Set(texts).size;

/** Shortens labels that are too long, first by the words that they all begin or end with, and then in the middle. */
function shorten(labels: string[], room: number): string[] {
  if (labels.every((label) => label.length <= room)) return labels;
  const words = labels.map((label) => label.split(/(?<=[\s/_])/));
  const shared = (place: number) => words.length > 1 && words.every((w) => w.length > 1 && w.at(place) === words[0]?.at(place));
  while (shared(0)) for (const w of words) w.shift();
  while (shared(-1)) for (const w of words) w.pop();
  const half = Math.floor(room / 2);
  const rests = words.map((w) => w.join("").trim());
  const ends = rests.map((text) => (text.length > room ? `${text.slice(0, half)}…${text.slice(1 - half)}` : text));
  if (distinct(ends) === distinct(rests)) return ends;
  // Timestamps, for one, differ only in the middle, so this shows the part around their first difference.
  const differs = (rests[0] ?? "").split("").findIndex((unit, i) => rests.some((text) => text[i] !== unit));
  const from = differs < room - 4 ? 0 : differs - half + 2;
  const middles = rests.map(
    (text) => `${from > 0 ? "…" : ""}${text.slice(from, from + room - 1)}${text.length >= from + room ? "…" : ""}`,
  );
  return distinct(middles) > distinct(ends) ? middles : ends;
}

function Plot({ kind, title, labels, series, format, width }: Props & { width: number }) {
  const [rounded, whole] = [format ?? count, format ?? exact];
  const below = (n: number, i: number) => (kind === "stack" ? series.slice(0, n).reduce((sum, s) => sum + at(s, i), 0) : 0);
  const ends = series.flatMap((s, n) => labels.map((_, i) => below(n, i) + at(s, i))).filter(Number.isFinite);
  const scale = ticks(
    ends.reduce((a, b) => Math.min(a, b), 0),
    ends.reduce((a, b) => Math.max(a, b), 0),
    ends.every(Number.isInteger),
  );
  const [low = 0, high = 1] = [scale[0], scale.at(-1)];
  const slot = Math.max(width - left, 1) / Math.max(labels.length, 1);
  const x = (i: number) => left + slot * (i + 0.5);
  const y = (value: number) => top + ((height - top - bottom) * (high - value)) / (high - low);
  const short = kind === "bar" ? labels : shorten(labels, 14);
  const every = Math.ceil(widest(short) / slot);

  function marks(s: Series, n: number) {
    const known = labels.map((_, i) => i).filter((i) => Number.isFinite(at(s, i)));
    if (kind === "line") {
      return [
        <polyline key="line" points={known.map((i) => `${x(i)},${y(at(s, i))}`).join(" ")} />,
        known.map((i) => <circle key={i} cx={x(i)} cy={y(at(s, i))} r={2.5} />),
      ];
    }
    const [columns, column] = kind === "stack" ? [1, 0] : [series.length, n];
    const wide = Math.min((slot * 0.72) / columns, 48);
    return known.map((i) => {
      const [from, to] = [y(below(n, i)), y(below(n, i) + at(s, i))];
      return (
        <rect
          key={i}
          x={x(i) + wide * (column - columns / 2)}
          y={Math.min(from, to)}
          width={wide * 0.92}
          height={Math.abs(from - to)}
          rx={2}
        />
      );
    });
  }

  return (
    <svg width={width} height={height} role="img" aria-label={title}>
      {scale.map((value) => (
        <g key={value}>
          <line x1={left} x2={width} y1={y(value)} y2={y(value)} />
          <text x={left - 8} y={y(value) + 4} text-anchor="end">
            {rounded(value)}
          </text>
        </g>
      ))}
      {series.map((s, n) => (
        <g key={n} class={`marks ${s.tone ?? tone(n)}`}>
          {marks(s, n)}
        </g>
      ))}
      {labels.map((label, i) => (
        <g key={i}>
          {i % every === 0 && (
            <text x={x(i)} y={height - 6} text-anchor="middle">
              {short[i]}
            </text>
          )}
          <rect class="hover" x={x(i) - slot / 2} y={top} width={slot} height={height - top - bottom}>
            <title>
              {[label, ...series.filter((s) => Number.isFinite(at(s, i))).map((s) => `${s.name}: ${whole(at(s, i))}`)].join("\n")}
            </title>
          </rect>
        </g>
      ))}
    </svg>
  );
}

function Legend({ entries }: { entries: { name: string; tone?: string }[] }) {
  return (
    <ul class="legend">
      {entries.map((entry, i) => (
        <li key={i}>
          <i class={entry.tone ?? tone(i)} /> {entry.name}
        </li>
      ))}
    </ul>
  );
}

/** More slices than colours could not be told apart. */
const mostSlices = 6;

/** Draws a pie for each series, or bars where a pie would not tell the truth. */
export function Pies({ title, labels, series }: Omit<Props, "kind">) {
  const negative = series.some((s) => s.values.some((value) => value < 0));
  if (negative || labels.length > mostSlices) {
    return (
      <>
        <Chart kind="bar" title={title} labels={labels} series={series} />
        <small>Drawn as bars, since a pie cannot show {negative ? "a negative value" : "so many parts clearly"}.</small>
      </>
    );
  }
  return series.map((s, n) => (
    <figure key={n} class="pies">
      {series.length > 1 && <figcaption class="label">{s.name}</figcaption>}
      <Pie title={series.length > 1 ? `${title}: ${s.name}` : title} labels={labels} values={s.values} />
    </figure>
  ));
}

function Pie({ title, labels, values }: { title: string; labels: string[]; values: number[] }) {
  const parts = labels.map((_, i) => values[i] || 0);
  const total = parts.reduce((a, b) => a + b, 0) || 1;
  let before = 0;
  return (
    <div class="chart pie">
      <svg viewBox="-50 -50 100 100" role="img" aria-label={title}>
        {parts.map((part, i) => {
          const [share, offset] = [(100 * part) / total, (100 * before) / total];
          before += part;
          return (
            <circle
              key={i}
              class={tone(i)}
              r={38}
              pathLength={100}
              stroke-dasharray={`${share} 100`}
              stroke-dashoffset={-offset}
            />
          );
        })}
      </svg>
      <Legend entries={parts.map((part, i) => ({ name: `${labels[i]}: ${exact(part)} (${percent(part, total)})` }))} />
    </div>
  );
}
