import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { get, news } from "./api";

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** Gets a path whenever it or the key changes, and keeps the last value meanwhile. */
export function useGet<T>(path: string | undefined, key?: unknown) {
  const [state, setState] = useState<{ value?: T; error?: string }>({});
  useEffect(() => {
    if (path === undefined) return setState({});
    const aborter = new AbortController();
    get<T>(path, aborter.signal).then(
      (value) => setState({ value }),
      (error) => aborter.signal.aborted || setState((old) => ({ ...old, error: messageOf(error) })),
    );
    return () => aborter.abort();
  }, [path, key]);
  return state;
}

/** A number that grows at intervals while the page is seen, and when it changes a session. */
export function usePulse(interval: number): number {
  const [pulse, setPulse] = useState(0);
  useEffect(() => {
    const beat = () => document.hidden || setPulse((n) => n + 1);
    const timer = setInterval(beat, interval);
    news.addEventListener("change", beat);
    document.addEventListener("visibilitychange", beat);
    return () => {
      clearInterval(timer);
      news.removeEventListener("change", beat);
      document.removeEventListener("visibilitychange", beat);
    };
  }, [interval]);
  return pulse;
}

/** Runs a person's actions one at a time, and keeps the reason if one fails. */
export function useAction() {
  const [state, setState] = useState<{ busy?: boolean; error?: string }>({});
  const running = useRef(false);
  const run = (action: () => unknown) => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    Promise.resolve()
      .then(action)
      .then(
        () => setState({}),
        (error) => setState({ error: messageOf(error) }),
      )
      .finally(() => (running.current = false));
  };
  return { ...state, run };
}

/** Follows a value, but changes at most once in so many milliseconds. */
export function useThrottled<T>(value: T, interval: number): T {
  const [shown, setShown] = useState(value);
  const latest = useRef(value);
  latest.current = value;
  const stale = shown !== value;
  useEffect(() => {
    const timer = stale ? setTimeout(() => setShown(latest.current), interval) : undefined;
    return () => clearTimeout(timer);
  }, [stale, shown]);
  return shown;
}

export function useSize<T extends HTMLElement>() {
  const ref = useRef<T>(null);
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const observer = new ResizeObserver(() => setSize({ width: element.clientWidth, height: element.clientHeight }));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return [ref, size] as const;
}
