import { createContext, type ComponentChildren } from "preact";
import { useContext, useState } from "preact/hooks";
import type { Schemas, Target } from "../client/types";
import { count, visible } from "../format";
import { Icon, type IconName } from "./icon";

export function Problem({ children }: { children?: ComponentChildren }) {
  return children ? (
    <p class="problem" role="alert">
      {children}
    </p>
  ) : null;
}

export function Note({ icon, children }: { icon: IconName; children: ComponentChildren }) {
  return (
    <p class="note">
      <Icon name={icon} />
      <span>{children}</span>
    </p>
  );
}

export function Empty({ icon, title, children }: { icon: IconName; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

export function Page({ title, tools, children }: { title: string; tools?: ComponentChildren; children?: ComponentChildren }) {
  return (
    <>
      <header class="bar">
        <h1>{title}</h1>
        {tools}
      </header>
      <div class="scroll">
        <div class="page">{children}</div>
      </div>
    </>
  );
}

export function Segments<T>({
  label,
  value,
  options,
  onChange,
}: {
  label: string;
  value: T;
  options: [T, string][];
  onChange: (value: T) => void;
}) {
  return (
    <div class="segments" role="group" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={text} aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </div>
  );
}

/** A section that builds its content only while it is open. */
export function Foldable(props: {
  class: string;
  summary: ComponentChildren;
  open?: boolean;
  children: () => ComponentChildren;
}) {
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? props.open ?? false;
  return (
    <div class={`foldable ${props.class}`}>
      <button type="button" class="summary" aria-expanded={open} onClick={() => setChosen(!open)}>
        {props.summary}
        <Icon name="chevron" />
      </button>
      {open && <div class="folded">{props.children()}</div>}
    </div>
  );
}

export function Operation({ value }: { value?: string }) {
  if (!value) return null;
  const [method = "", ...path] = value.split(" ");
  return (
    <span class="operation">
      <b data-method={method}>{method}</b> {path.join(" ")}
    </span>
  );
}

/** Whose calls are shown. A call with their own token names them by an id, which means little to a reader. */
export const Asker = createContext<Schemas["Person"]>({});

/** Where a call goes, and as whom. */
export function TargetView({ target: { name, address, identity } = {}, place }: { target?: Target; place?: string }) {
  const asker = useContext(Asker);
  const part = (word: string, text?: string) =>
    text && (
      <span>
        {word} <b>{visible(text)}</b>{" "}
      </span>
    );
  return name || address || identity || place ? (
    <p class="target">
      {part("To", name)}
      {part(name ? "at" : "To", address)}
      {part("as", (identity === asker.id && asker.name) || identity)}
      {part("in", place)}
    </p>
  ) : null;
}

const longCode = 20_000;
const jsonToken = /("(?:[^"\\\n]|\\.)*":?|\b(?:true|false|null)\b|-?\b\d[\d.eE+-]*)/;

function colour(text: string) {
  return text.split(jsonToken).map((piece, i) => {
    if (i % 2 === 0) return piece;
    return (
      <span key={i} class={piece.endsWith(":") ? "key" : piece.startsWith('"') ? "string" : "literal"}>
        {piece}
      </span>
    );
  });
}

/** Code or data as text. A long one is cut until more is asked for, unless it must be seen whole. */
export function Code({ text, json, whole }: { text: string; json?: boolean; whole?: boolean }) {
  const [expanded, setExpanded] = useState(false);
  const shown = visible(whole || expanded ? text : text.slice(0, longCode));
  return (
    <pre class={whole ? "code whole" : "code"} tabIndex={0}>
      {json && shown.length <= longCode ? colour(shown) : shown}
      {shown.length < text.length && (
        <button type="button" class="link" onClick={() => setExpanded(true)}>
          Show {count(text.length - longCode)} more characters
        </button>
      )}
    </pre>
  );
}
