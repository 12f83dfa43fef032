// Markdown is lexed and then built as elements, so no text can become markup.
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { h, type ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { Code } from "./basics";
import { decodeEntities } from "./entities";

const longest = 200_000;
const leadingBreaks = /^(\s*<br\s*\/?>)+/i;

export function Markdown({ text }: { text: string }) {
  return useMemo(() => <div class="markdown">{build(text)}</div>, [text]);
}

function build(text: string): ComponentChildren {
  try {
    if (text.length <= longest) return all(Lexer.lex(text));
  } catch {
    // Nesting too deep for the lexer is shown as it was written.
  }
  return <p class="plain">{text}</p>;
}

/** A link if href leads to the web or to mail, and otherwise only its text. */
export function Link({ href, children }: { href: string; children: ComponentChildren }) {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return <>{children}</>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

const all = (tokens: Token[]) => tokens.map((token) => one(token as MarkedToken));

function one(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading":
      return h(`h${Math.min(token.depth + 1, 6)}`, null, all(token.tokens));
    case "strong":
    case "em":
    case "del":
    case "blockquote":
      return h(token.type, null, all(token.tokens));
    case "br":
    case "hr":
      return h(token.type, null);
    case "list":
      return token.ordered ? <ol start={Number(token.start)}>{all(token.items)}</ol> : <ul>{all(token.items)}</ul>;
    case "list_item":
      return <li>{all(token.tokens)}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "code":
      return <Code text={token.text} json={token.lang === "json"} />;
    case "codespan":
      return <code>{token.text}</code>;
    case "table":
      return table(token);
    case "link":
      return <Link href={decodeEntities(token.href)}>{all(token.tokens)}</Link>;
    case "image": // loading it would tell its host whatever the address holds
      return <Link href={decodeEntities(token.href)}>[image{token.text && `: ${token.text}`}]</Link>;
    case "text":
      return token.tokens ? all(token.tokens) : decodeEntities(token.text);
    case "html": // a table's cell has no other way to break a line
      // A <br> on a line of its own makes HTML of the lines below it.
      if (token.block && leadingBreaks.test(token.raw)) return [<br />, all(Lexer.lex(token.raw.replace(leadingBreaks, "")))];
      return token.raw.split(/<br\s*\/?>/i).map((text, i) => (i > 0 ? [<br />, text] : text));
    case "escape":
      return token.text;
    case "space":
    case "def":
      return null;
  }
}

function table({ header, rows }: Tokens.Table) {
  const row = (tag: string, cells: Tokens.TableCell[]) => (
    <tr>{cells.map((cell) => h(tag, { class: cell.align }, all(cell.tokens)))}</tr>
  );
  return (
    <div class="table">
      <table>
        <thead>{row("th", header)}</thead>
        <tbody>{rows.map((cells) => row("td", cells))}</tbody>
      </table>
    </div>
  );
}
