// A list of thousands of entries whose heights differ. Only those near the view are built.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

const blockSize = 25;

interface Props<T> {
  items: T[];
  /** A guess at an entry's height, for those that have not been built yet. */
  height: number;
  children: (item: T, index: number) => ComponentChildren;
}

/** It belongs inside an element of the class "long", which scrolls. */
export function LongList<T>(props: Props<T>) {
  return Array.from({ length: Math.ceil(props.items.length / blockSize) }, (_, i) => (
    <Block key={i} {...props} from={i * blockSize} />
  ));
}

function Block<T>({ items, height, children, from }: Props<T> & { from: number }) {
  const ref = useRef<HTMLDivElement>(null);
  const [near, setNear] = useState(from === 0);
  const measured = useRef(height);
  const length = Math.min(blockSize, items.length - from);
  useLayoutEffect(() => {
    const block = ref.current as HTMLElement;
    const observer = new IntersectionObserver(
      (entries) => {
        if (block.childElementCount > 0) measured.current = block.offsetHeight / block.childElementCount;
        setNear(Boolean(entries.at(-1)?.isIntersecting) || block.matches(":focus-within"));
      },
      { root: block.closest(".long"), rootMargin: "800px" },
    );
    observer.observe(block);
    return () => observer.disconnect();
  }, []);
  return (
    <div ref={ref} role="none" style={{ height: near ? "" : `${length * measured.current}px` }}>
      {near && items.slice(from, from + length).map((item, i) => children(item, from + i))}
    </div>
  );
}
