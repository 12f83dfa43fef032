// What a person must learn although the card that it is about has gone.
import { useEffect, useState } from "preact/hooks";
import type { Client } from "../client/client";
import { useClient } from "../hooks";
import { Problem } from "./basics";
import { Icon } from "./icon";

export const notify = (client: Client, text: string) => client.dispatchEvent(new CustomEvent("notice", { detail: text }));

/** Shows each notice until it is dismissed, on whichever view. */
export function Notices() {
  const client = useClient();
  const [notices, setNotices] = useState<string[]>([]);
  useEffect(() => {
    const add = (e: Event) => setNotices((old) => [...old, (e as CustomEvent<string>).detail]);
    client.addEventListener("notice", add);
    return () => client.removeEventListener("notice", add);
  }, [client]);
  return (
    <div class="notices">
      {notices.map((text, i) => (
        <div key={i} class="card">
          <Problem>{text}</Problem>
          <button class="icon" aria-label="Dismiss" title="Dismiss" onClick={() => setNotices(notices.toSpliced(i, 1))}>
            <Icon name="close" />
          </button>
        </div>
      ))}
    </div>
  );
}
