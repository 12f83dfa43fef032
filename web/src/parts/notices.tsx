// What a person must learn although the card that it is about has gone.
import { useEffect, useState } from "preact/hooks";
import { news } from "../api";
import { Problem } from "./basics";
import { Icon } from "./icon";

export const notify = (text: string) => news.dispatchEvent(new CustomEvent("notice", { detail: text }));

/** Shows each notice until it is dismissed, on whichever view. */
export function Notices() {
  const [notices, setNotices] = useState<string[]>([]);
  useEffect(() => {
    const add = (e: Event) => setNotices((old) => [...old, (e as CustomEvent<string>).detail]);
    news.addEventListener("notice", add);
    return () => news.removeEventListener("notice", add);
  }, []);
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
