import { createContext } from "preact";
import { useContext, useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Client } from "./client/client";
import { Feed } from "./client/feed";
import type { Params, Path, Result } from "./client/types";

/** Parts are shared by the console and by each <errand-chat>, which have clients of their own. */
export const Connection = createContext<Client | undefined>(undefined);

export function useClient(): Client {
  const client = useContext(Connection);
  if (!client) throw new Error("This part must be inside a Connection.");
  return client;
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** Gets a path whenever it, its parameters or the key change, and keeps the last value meanwhile. With false, it gets nothing. */
export function useGet<P extends Path<"get">>(path: P, params: Params<"get", P> | false, key?: unknown) {
  const client = useClient();
  const [state, setState] = useState<{ value?: Result<"get", P>; error?: string }>({});
  useEffect(() => {
    if (!params) return setState({});
    const aborter = new AbortController();
    client.get(path, params, aborter.signal).then(
      (value) => setState({ value }),
      (error) => aborter.signal.aborted || setState((old) => ({ ...old, error: messageOf(error) })),
    );
    return () => aborter.abort();
  }, [client, path, JSON.stringify(params), key]);
  return state;
}

/** A number that grows at intervals while the page is seen, and when it changes a session. */
export function usePulse(interval: number): number {
  const client = useClient();
  const [pulse, setPulse] = useState(0);
  useEffect(() => {
    const beat = () => document.hidden || setPulse((n) => n + 1);
    const timer = setInterval(beat, interval);
    client.addEventListener("change", beat);
    document.addEventListener("visibilitychange", beat);
    return () => {
      clearInterval(timer);
      client.removeEventListener("change", beat);
      document.removeEventListener("visibilitychange", beat);
    };
  }, [client, interval]);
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

export function useFeed(id: string): Feed {
  const client = useClient();
  const feed = useMemo(() => new Feed(client, id), [client, id]);
  const [, setFrames] = useState(0);
  useEffect(() => {
    let frame = 0;
    feed.onChange = () => {
      frame ||= requestAnimationFrame(() => {
        frame = 0;
        setFrames((n) => n + 1);
      });
    };
    void feed.follow();
    return () => feed.close();
  }, [feed]);
  return feed;
}
