import { parse } from "./json.js";
import type { Page } from "./page.js";
import type { Answer, Body, Message, Method, Params, Path, Result, Schemas } from "./types.js";

/** A bearer token, or a function that gets one. That is called again when the server refuses what it gave. */
export type Token = string | (() => string | undefined | Promise<string | undefined>);

export interface Options {
  /** The server's address, with any path that it is mounted under. */
  url: string;
  token?: Token;
  /** "include" sends cookies to a server on another origin. */
  credentials?: "include" | "omit" | "same-origin";
  /** Gives the page's context, state and tools, which go with each message and answer. */
  page?: () => Page;
}

/** The server's answer to a request that it did not carry out. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const newID = (prefix: string) =>
  prefix + Array.from(crypto.getRandomValues(new Uint8Array(10)), (b) => b.toString(16).padStart(2, "0")).join("");

/** Calls errand's HTTP API. It fires "change" after each request that writes, and "refused" if no token is accepted. */
export class Client extends EventTarget {
  private bearer?: Promise<string | undefined>;

  constructor(private readonly options: Options) {
    super();
  }

  /** Makes the next request ask for the token again, as when another person has signed in. */
  forgetToken() {
    this.bearer = undefined;
  }

  async get<P extends Path<"get">>(path: P, params: Params<"get", P>, signal?: AbortSignal): Promise<Result<"get", P>> {
    return read(await this.fetch("get", path, params, { signal }));
  }

  async post<P extends Path<"post">>(path: P, params: Params<"post", P>, body?: Body<P>): Promise<Result<"post", P>> {
    return read(await this.fetch("post", path, params, { body: JSON.stringify(body ?? {}) }));
  }

  async delete<P extends Path<"delete">>(path: P, params: Params<"delete", P>): Promise<void> {
    await this.fetch("delete", path, params);
  }

  /** Sends a message, which creates the session if it is the first. One that is sent again with its id counts once. */
  async send(id: string, { files = [], ...given }: Message): Promise<Schemas["Accepted"]> {
    const message = { ...given, page: given.page ?? this.page() };
    if (files.length === 0) return this.post("/v1/sessions/{id}/messages", { id }, message);
    const body = new FormData();
    for (const [name, value] of Object.entries(message))
      if (value !== undefined) body.set(name, typeof value === "string" ? value : JSON.stringify(value));
    for (const file of files) body.append("file", file);
    return read(await this.fetch("post", "/v1/sessions/{id}/files", { id }, { body }));
  }

  /** Answers a request, or a change set by its id. */
  async answer(id: string, request: string, { files = {}, ...answer }: Answer): Promise<Schemas["Accepted"]> {
    const page = answer.page ?? this.page();
    const uploads: Record<string, Schemas["Upload"][]> = {};
    for (const [field, list] of Object.entries(files)) uploads[field] = await Promise.all(list.map(upload));
    return this.post("/v1/sessions/{id}/answers", { id }, { ...answer, request_id: request, files: uploads, page });
  }

  /** Downloads the upload, artifact or whole result that an event holds. */
  async file(id: string, seq = 0): Promise<Blob> {
    return (await this.fetch("get", "/v1/sessions/{id}/files/{seq}", { id, seq })).blob();
  }

  /** Makes a request whose body or reply is not JSON. It throws a Refusal unless the request succeeds. */
  async fetch<M extends Method, P extends Path<M>>(method: M, path: P, params: Params<M, P>, init: Init = {}) {
    const url = this.options.url.replace(/\/+$/, "") + fill(path, params);
    const attempt = async (bearer?: string) => {
      const headers = new Headers(bearer ? { Authorization: `Bearer ${bearer}` } : {});
      if (typeof init.body === "string") headers.set("Content-Type", "application/json");
      const { credentials } = this.options;
      return fetch(url, { ...init, method: method.toUpperCase(), headers, credentials }).catch((cause: unknown) => {
        throw init.signal?.aborted ? cause : new Error("The server cannot be reached.", { cause });
      });
    };
    const first = this.token();
    let response = await attempt(await first);
    if (response.status === 401) {
      if (this.bearer === first) this.forgetToken(); // requests that fail together share one new token
      const second = await this.token();
      if (second !== (await first)) response = await attempt(second);
    }
    if (method !== "get") this.dispatchEvent(new Event("change"));
    if (response.ok) return response;
    if (response.status === 401) this.dispatchEvent(new Event("refused"));
    const problem = (await response.json().catch(() => ({}))) as { error?: string };
    throw new Refusal(response.status, problem.error ?? `The server answered ${response.status}.`);
  }

  private page() {
    return this.options.page && describePage(this.options.page());
  }

  private token() {
    const { token } = this.options;
    this.bearer ??= Promise.resolve()
      .then(() => (typeof token === "function" ? token() : token))
      .catch((error: unknown) => {
        this.forgetToken();
        throw error;
      });
    return this.bearer;
  }
}

const describePage = ({ context, state, tools }: Page): Schemas["Page"] => ({
  context,
  state,
  tools: tools?.map(({ name, description, parameters }) => ({ name, description, parameters })),
});

interface Init {
  body?: string | FormData;
  signal?: AbortSignal;
}

async function read<T>(response: Response): Promise<T> {
  const text = await response.text();
  return text ? parse<T>(text) : (undefined as T);
}

/** Puts each parameter in its place in the path, and the others in the query. */
function fill(path: string, params: object): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params) as [string, string | number | boolean | undefined][]) {
    if (value === undefined) continue;
    if (!path.includes(`{${name}}`)) query.set(name, String(value));
    // An address would lose such a segment, and so name another route.
    else if (/^\.{0,2}$/.test(String(value))) throw new Error(`The ${name} cannot be "${value}".`);
    else path = path.replace(`{${name}}`, encodeURIComponent(value));
  }
  return query.size > 0 ? `${path}?${query}` : path;
}

export async function base64(blob: Blob): Promise<string> {
  const bytes = new Uint8Array(await blob.arrayBuffer());
  let binary = "";
  for (let i = 0; i < bytes.length; i += 8192) binary += String.fromCharCode(...bytes.subarray(i, i + 8192));
  return btoa(binary);
}

const upload = async (file: File) => ({ name: file.name, media_type: file.type, data: await base64(file) });
