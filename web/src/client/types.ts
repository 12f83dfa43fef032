// Short names for the types that are generated from the server's OpenAPI document.
import type { components, paths } from "./schema.js";

export type Schemas = components["schemas"];

export type Method = "get" | "post" | "delete";

/** The paths that take a method. */
export type Path<M extends Method> = { [P in keyof paths]: M extends keyof paths[P] ? P : never }[keyof paths];

type Field<T, K> = K extends keyof T ? NonNullable<T[K]> : unknown;
type Operation<M extends Method, P extends Path<M>> = Field<paths[P], M>;
type JsonOf<T> = T extends { content: { "application/json": infer Value } } ? Value : undefined;
type Responses<M extends Method, P extends Path<M>> = Field<Operation<M, P>, "responses">;

/** An operation's parameters, those of its path and of its query together. */
export type Params<M extends Method, P extends Path<M>> = object &
  Field<Field<Operation<M, P>, "parameters">, "path"> &
  Field<Field<Operation<M, P>, "parameters">, "query">;

export type Body<P extends Path<"post">> = JsonOf<Field<Operation<"post", P>, "requestBody">>;

/** What an operation gives when it succeeds. */
export type Result<M extends Method, P extends Path<M>> = JsonOf<
  Responses<M, P>[keyof Responses<M, P> & (200 | 201 | 202 | 204)]
>;

/** Newer events may arrive too, so a switch needs a default. */
export type AnyEvent = Schemas["Event"];
export type Named<N extends AnyEvent["name"]> = Extract<AnyEvent, { name: N }>;
export type Request = Schemas["Requests"][number];
export type Outcome = Named<"agent.stopped">["status"];

export type About = Schemas["About"];
export type FieldChange = Schemas["FieldChange"];
export type Inbox = Result<"get", "/v1/inbox">;
export type Row = Schemas["Row"];
export type SessionInfo = Schemas["Session"];
export type Target = Schemas["Target"];
export type Usage = Schemas["Usage"];

/** What a person says to a request or a change set. */
export type Answer = Omit<Body<"/v1/sessions/{id}/answers">, "request_id" | "files"> & { files?: Record<string, File[]> };

export type Message = Omit<Body<"/v1/sessions/{id}/messages">, "files"> & { files?: File[] };
