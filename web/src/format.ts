const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });

export const count = (n: number) => (Math.abs(n) < 10_000 ? whole : compact).format(n);

export const exact = (n: number) => n.toLocaleString("en", { maximumSignificantDigits: 21 });

export const clock = (time: string) => new Date(time).toLocaleTimeString();

export const plural = (n: number, noun: string) => `${exact(n)} ${noun}${n === 1 ? "" : "s"}`;

/** Only none is 0%, and only all is 100%. */
export function percent(part: number, all: number): string {
  const rounded = all > 0 ? Math.round((100 * part) / all) : 0;
  if (rounded === 0 && part > 0 && all > 0) return "<1%";
  return rounded === 100 && part < all ? ">99%" : `${rounded}%`;
}

/** Costs are in the currency of the operator's prices, so they have no sign. */
export const cost = (n: number) =>
  n >= 1 || Number(n.toFixed(2)) === Number(n.toPrecision(3))
    ? n.toFixed(2)
    : n.toLocaleString("en", { maximumSignificantDigits: 3 });

export function duration(ms: number): string {
  if (ms < 1000) return ms > 0 && ms < 1 ? "<1 ms" : `${Math.round(ms)} ms`;
  return ms < 60_000 ? `${(ms / 1000).toFixed(1)} s` : `${(ms / 60_000).toFixed(1)} min`;
}

export function size(bytes = 0): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export function ago(time: string): string {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 60) return minutes < 1 ? "now" : `${minutes}m`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / 24 / 60)}d`;
}

/** Spells out characters that hide or reorder text, so that what is read is what is sent. */
export const visible = (text: string) =>
  text.replace(/[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]/g, (c) => `\\u${c.charCodeAt(0).toString(16)}`);
