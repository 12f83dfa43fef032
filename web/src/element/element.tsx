import { render } from "preact";
import { Client, newID, type Token } from "../client/client.js";
import type { Json } from "../client/json.js";
import type { PageTool } from "../client/page.js";
import type { AnyEvent, Schemas } from "../client/types.js";
import { Connection } from "../hooks.js";
import { Problem } from "../parts/basics.js";
import { adoptTheme } from "./theme.js";
import { Widget, type Handle } from "./widget.js";

type Context = Schemas["PageContext"][];

export interface ErrandChatEventMap extends HTMLElementEventMap {
  /** Something has happened in the conversation. What came before the element opened it is left out. */
  "errand-event": CustomEvent<AnyEvent>;
  /** The agent has changed the state. */
  "errand-state": CustomEvent<Json>;
}

type Listener<K extends keyof ErrandChatEventMap> = (this: ErrandChat, event: ErrandChatEventMap[K]) => unknown;

/** A conversation with an errand server's agent, in any page. */
export class ErrandChat extends HTMLElement {
  static observedAttributes = ["server", "session", "credentials", "greeting"];
  /** The server of an element that names none. */
  static server?: string;

  /** What the model should know of the page. A function is called for each message and answer. */
  declare context?: Context | (() => Context);
  /** A value that the model reads and may change. */
  declare state?: Json;

  declare addEventListener: (<K extends keyof ErrandChatEventMap>(
    type: K,
    listener: Listener<K>,
    options?: boolean | AddEventListenerOptions,
  ) => void) &
    HTMLElement["addEventListener"];

  #root = this.attachShadow({ mode: "open" });
  #frame = document.createElement("div");
  #token?: Token;
  #tools: PageTool[] = [];
  #client?: Client;
  /** Grows with each new token, which may be somebody else's. */
  #signIns = 0;
  /** Messages are sent through the widget, which knows the session once it knows the caller. */
  #handle: Handle = { waiting: [] };

  constructor() {
    super();
    this.#root.append(this.#frame);
    // A page sees only the element as the target, and would take typing for its own shortcuts.
    this.#root.addEventListener("keydown", (e) => isTyping(e as KeyboardEvent) && e.stopPropagation());
    // A page may have set these before the element was defined.
    for (const name of ["token", "tools"] as const) {
      if (!Object.hasOwn(this, name)) continue;
      const value = this[name];
      Reflect.deleteProperty(this, name);
      Reflect.set(this, name, value);
    }
  }

  /** The caller's bearer token, or a function that gets a fresh one. */
  get token(): Token | undefined {
    return this.#token;
  }

  set token(token: Token | undefined) {
    if (token === this.#token) return;
    this.#token = token;
    this.#client?.forgetToken();
    this.#signIns++;
    this.#drawSoon();
  }

  /** The tools that the page runs for the agent. */
  get tools(): PageTool[] {
    return this.#tools;
  }

  set tools(tools: PageTool[] | undefined) {
    this.#tools = tools ?? [];
    this.#drawSoon();
  }

  /** The id of the session that is shown, once the server has said who the caller is. */
  get sessionId(): string | undefined {
    return this.#handle.session;
  }

  /** Sends a message as if the person had typed it. */
  send(text: string): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#handle.waiting.push({ id: newID("in_"), text, resolve, reject });
      this.#drawSoon();
    });
  }

  connectedCallback() {
    adoptTheme(this.#root, this.#frame);
    this.#drawSoon();
  }

  disconnectedCallback() {
    this.#drawSoon();
  }

  attributeChangedCallback(name: string, before: string | null, now: string | null) {
    if (before !== now && (name === "server" || name === "credentials")) {
      this.#client = undefined;
      render(null, this.#frame);
    }
    this.#drawSoon();
  }

  // After the page's script, which may be about to set the token, or to move the element.
  #drawSoon() {
    queueMicrotask(() => render(this.isConnected ? this.#view() : null, this.#frame));
  }

  #view() {
    const server = this.getAttribute("server") ?? ErrandChat.server;
    if (server === undefined) return <Problem>This chat has no server: give it a "server" attribute.</Problem>;
    this.#client ??= new Client({
      url: server,
      credentials: this.getAttribute("credentials") === "include" ? "include" : undefined,
      token: () => (typeof this.#token === "function" ? this.#token() : this.#token),
      page: () => ({
        context: typeof this.context === "function" ? this.context() : this.context,
        state: this.state,
        tools: this.#tools,
      }),
    });
    return (
      <Connection.Provider value={this.#client}>
        <Widget
          place={`${server} ${this.id}`}
          session={this.getAttribute("session") ?? undefined}
          greeting={this.getAttribute("greeting") ?? undefined}
          signIns={this.#signIns}
          tools={this.#tools}
          handle={this.#handle}
          onEvent={(e) => this.#tell(e)}
        />
      </Connection.Provider>
    );
  }

  #tell(e: AnyEvent) {
    if (e.name === "action.completed" && e.tool === "errand_update_state" && e.status === "ok" && !e.path) {
      this.state = e.result;
      this.dispatchEvent(new CustomEvent("errand-state", { detail: e.result, bubbles: true }));
    }
    this.dispatchEvent(new CustomEvent("errand-event", { detail: e, bubbles: true }));
  }
}

const isTyping = (e: KeyboardEvent) =>
  e.key.length === 1 && !e.ctrlKey && !e.metaKey && (e.target as Element).matches("input, textarea, select");
