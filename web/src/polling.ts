// Keeps a reply fresh, for the views that nothing streams to.
import { useEffect, useState } from "preact/hooks";
import type { Params, Path, Result } from "./client/types";
import { messageOf, useClient } from "./hooks";

/** After the first the person is told that no reply has come, and after the second it is asked for again. */
const [slow, lost] = [15_000, 90_000];

export interface Polled<T> {
  value?: T;
  /** When the value arrived. */
  at?: Date;
  error?: string;
}

/**
 * Gets a path again and again while the page is seen, and at once when the page changes a session. Each request
 * waits for the one before it, and a slow one makes the pause longer. A pause of zero stays zero.
 */
export function usePolled<P extends Path<"get">>(
  path: P,
  params: Params<"get", P>,
  pauseAfter: (value?: Result<"get", P>) => number,
): Polled<Result<"get", P>> {
  const client = useClient();
  const [state, setState] = useState<Polled<Result<"get", P>>>({});
  useEffect(() => {
    const aborter = new AbortController();
    let [timer, busy, wanted] = [0, false, false];
    const fail = (error: string) => aborter.signal.aborted || setState((old) => ({ ...old, error }));

    async function ask() {
      const began = performance.now();
      const warning = setTimeout(() => fail("The server is not answering."), slow);
      try {
        const value = await client.get(path, params, AbortSignal.any([aborter.signal, AbortSignal.timeout(lost)]));
        setState({ value, at: new Date() });
        const pause = pauseAfter(value);
        return pause && Math.max(pause, 4 * (performance.now() - began));
      } catch (error) {
        fail(messageOf(error));
        return pauseAfter();
      } finally {
        clearTimeout(warning);
      }
    }

    async function poll() {
      clearTimeout(timer);
      [wanted, busy] = [busy, true];
      if (wanted) return;
      const pause = await ask();
      busy = false;
      if (!aborter.signal.aborted) timer = window.setTimeout(beat, wanted ? 0 : pause);
    }

    const beat = () => void (document.hidden || poll());
    const { signal } = aborter;
    client.addEventListener("change", beat, { signal });
    document.addEventListener("visibilitychange", beat, { signal });
    setState({});
    void poll();
    return () => {
      aborter.abort();
      clearTimeout(timer);
    };
  }, [client, path, JSON.stringify(params)]);
  return state;
}

/** Says why a view is not up to date, and since when. */
export const staleness = ({ error, at }: Polled<unknown>) =>
  error && (at ? `${error} This is how things stood at ${at.toLocaleTimeString()}.` : error);
