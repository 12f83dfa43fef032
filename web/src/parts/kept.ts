// Keeps what a person has typed, ticked or attached while they look at another view.
// It is in memory, so it goes with a reload or a sign-out.
import { useContext, useLayoutEffect, useState } from "preact/hooks";
import type { Client } from "../client/client";
import { useClient } from "../hooks";
import { Asker } from "./basics";

class Kept extends EventTarget {
  private values = new Map<string, unknown>();

  get<T>(key: string, otherwise: T): T {
    return this.values.has(key) ? (this.values.get(key) as T) : otherwise;
  }

  set(key: string, value: unknown) {
    this.values.set(key, value);
    this.dispatchEvent(new Event(key));
  }

  /** Drops all that is kept under keys which begin so. */
  forget(prefix: string) {
    for (const key of this.values.keys()) if (key.startsWith(prefix)) this.values.delete(key);
  }
}

/** Begins the keys of unsent messages, which the tab also stores so that they outlive a reload. */
export const draftPrefix = "errand.draft.";

export function forgetDrafts() {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(draftPrefix)) sessionStorage.removeItem(key);
}

const byClient = new WeakMap<Client, { person?: string; kept: Kept }>();

/** Another person may sign in, and finds nothing of the last one's. */
export function useKeeper(): Kept {
  const [client, { id: person }] = [useClient(), useContext(Asker)];
  let held = byClient.get(client);
  if (!held || held.person !== person) held = { person, kept: new Kept() };
  byClient.set(client, held);
  return held.kept;
}

/** useState that outlives its component. It can be set after that has gone, as when an upload ends. */
export function useKept<T>(key: string, initial: T): [T, (next: T | ((old: T) => T)) => void] {
  const kept = useKeeper();
  const [[first], setFirst] = useState([initial]);
  useLayoutEffect(() => {
    const redraw = () => setFirst([first]);
    kept.addEventListener(key, redraw);
    return () => kept.removeEventListener(key, redraw);
  }, [kept, key]);
  return [kept.get(key, first), (next) => kept.set(key, next instanceof Function ? next(kept.get(key, first)) : next)];
}

/** What a form's controls hold, by their names. */
export type Entries = [name: string, value: string | File][];

type Control = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;

/** Passwords are left out: they are typed again. */
const controlsIn = (box: Element) => [
  ...box.querySelectorAll<Control>(":is(input, select, textarea)[name]:not([type=password])"),
];

const isTick = (control: Control): control is HTMLInputElement => control.type === "radio" || control.type === "checkbox";
const isPicker = (control: Control): control is HTMLInputElement => control.type === "file";

function entriesOf(box: Element): Entries {
  return controlsIn(box).flatMap((control): Entries => {
    if (isPicker(control)) return Array.from(control.files ?? [], (file) => [control.name, file]);
    return isTick(control) && !control.checked ? [] : [[control.name, control.value]];
  });
}

function fill(box: Element, entries: Entries) {
  for (const control of controlsIn(box)) {
    const values = entries.filter(([name]) => name === control.name).map(([, value]) => value);
    if (isPicker(control)) {
      const chosen = new DataTransfer();
      for (const value of values) if (value instanceof File) chosen.items.add(value);
      control.files = chosen.files;
    } else if (isTick(control)) {
      control.checked = values.includes(control.value);
    } else {
      control.value = values.find((value) => typeof value === "string") ?? control.value;
    }
  }
}

/** Keeps the named controls within an element. They begin with what was kept, or else with the entries given. */
export function useKeptControls(box: { current: HTMLElement | null }, key: string | undefined, initial?: Entries) {
  const kept = useKeeper();
  useLayoutEffect(() => {
    const element = box.current;
    if (!element || !key) return;
    const entries = kept.get(key, initial);
    if (entries) fill(element, entries);
    const keep = () => kept.set(key, entriesOf(element));
    element.addEventListener("input", keep);
    return () => element.removeEventListener("input", keep);
  }, [kept, key]);
}
