// A page's own tools: running them when the agent calls.
import { Refusal, type Client } from "./client.js";
import type { Json } from "./json.js";
import type { AnyEvent, Named, Schemas } from "./types.js";

export type PageTool = Schemas["PageTool"] & {
  /** Is given arguments that fit the parameters. What it returns or throws goes to the model. */
  run(args: Record<string, unknown>): unknown;
};

export type Page = Omit<Schemas["Page"], "tools"> & { tools?: PageTool[] };

export type PageCall = Named<"input.requested"> & { for_page: true };

export const isPageCall = (e: AnyEvent): e is PageCall => e.name === "input.requested" && e.for_page === true;

/** Runs a call with a tool, and gives the agent the result or the error. */
export async function runPageCall(client: Client, call: PageCall, tool: Pick<PageTool, "run">) {
  let value: Json;
  try {
    const result = JSON.stringify(await tool.run((call.arguments ?? {}) as Record<string, Json>)) as string | undefined;
    value = result === undefined ? {} : { result: JSON.parse(result) as Json };
  } catch (error) {
    value = { error: error instanceof Error ? error.message : String(error) };
  }
  try {
    await deliver(client, call, value);
  } catch (error) {
    if (!(error instanceof Refusal) || ![400, 413].includes(error.status)) throw error;
    // The result may be too large, or the page as it now is. The agent must not wait for ever.
    await deliver(client, call, { error: `It ran, but its answer was refused: ${error.message}` }, {});
  }
}

const attempts = 8;

/** The tool has run and must not run again, so its result is worth several attempts. */
async function deliver(client: Client, call: PageCall, value: Json, page?: Schemas["Page"]) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await client.answer(call.session_id, call.request_id, { decision: "approve", value, page });
    } catch (error) {
      const status = error instanceof Refusal ? error.status : 503;
      if (status === 409) return; // it was answered or withdrawn meanwhile
      if (status < 429 || attempt === attempts) throw error;
      await new Promise((resolve) => setTimeout(resolve, 250 * 2 ** attempt));
    }
  }
}
