// A row of buttons that answer something. One gesture presses one of them, and
// only once the person has had time to see what is under the pointer.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/** Longer than a double click, which systems allow half a second. */
const readingTime = 600;

/** When the press that will become the next click began. A screen reader's click has none. */
let pressedAt: number | undefined;

function trackPresses() {
  const activates = (e: KeyboardEvent) => e.key === "Enter" || e.key === " ";
  const forget = () => (pressedAt = undefined);
  addEventListener("pointerdown", (e) => (pressedAt = e.timeStamp), true);
  addEventListener("pointercancel", forget, true);
  // A key that is held repeats, but is still the press that it was.
  addEventListener("keydown", (e) => activates(e) && (pressedAt = e.repeat ? (pressedAt ?? 0) : e.timeStamp), true);
  addEventListener("keyup", (e) => activates(e) && setTimeout(forget), true); // after Space has clicked
  addEventListener("click", forget);
}
trackPresses();

/** Where a row is on the screen, and what decides that apart from scrolling. */
function placeOf(row: HTMLElement) {
  const { x, y, width } = row.getBoundingClientRect();
  const box = row.closest(".scroll");
  const offset = y - (box?.firstElementChild?.getBoundingClientRect().y ?? 0);
  const rounded = (...lengths: number[]) => lengths.map(Math.round).join();
  return { screen: rounded(x, y, width), layout: rounded(x, offset, width, box?.scrollHeight ?? 0, box?.clientHeight ?? 0) };
}

/** Makes a row ignore presses for a while after it appears, is moved by the page, or is pressed. */
function guard(row: HTMLElement): () => void {
  let place = placeOf(row);
  let readyAt = 0;
  let timer = 0;
  let frame = 0;

  function hold() {
    readyAt = performance.now() + readingTime;
    row.ariaDisabled = "true"; // unlike disabled, it keeps the focus
    clearTimeout(timer);
    timer = window.setTimeout(() => (row.ariaDisabled = "false"), readingTime + 20);
  }
  function look() {
    const before = place;
    place = placeOf(row);
    if (place.screen !== before.screen && place.layout !== before.layout) hold();
  }
  // After the next paint, by when a chat has scrolled to keep its end in view.
  function lookSoon() {
    frame ||= requestAnimationFrame(() => {
      frame = 0;
      setTimeout(look);
    });
  }
  function onClick(e: MouseEvent) {
    look();
    if ((pressedAt ?? e.timeStamp) < readyAt || e.detail > 1) {
      e.preventDefault();
      e.stopPropagation();
      pressedAt = undefined;
      hold(); // so that no run of quick presses ever gets through
    } else if ((e.target as Element).closest("button")) {
      hold();
    }
  }

  const done = new AbortController();
  const options = { capture: true, signal: done.signal };
  const changes = new MutationObserver(lookSoon);
  // What happens in a shadow root is not seen from the document.
  for (const root of new Set([document, row.getRootNode()])) {
    changes.observe(root, { subtree: true, childList: true, characterData: true, attributeFilter: ["style", "rows"] });
    for (const name of ["scroll", "load"]) root.addEventListener(name, lookSoon, options);
  }
  addEventListener("resize", lookSoon, options);
  document.addEventListener("visibilitychange", hold, options);
  row.addEventListener("click", onClick, options); // Enter in a field clicks the form's first button
  hold();
  return () => {
    done.abort();
    changes.disconnect();
    clearTimeout(timer);
  };
}

export function AnswerRow({ children }: { children: ComponentChildren }) {
  const row = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => guard(row.current as HTMLElement), []);
  return (
    <div class="actions answers" role="group" ref={row}>
      {children}
    </div>
  );
}
