// One conversation with Code Mode's durable runtime and its OpenAPI connector.
// Every write needs approval, and gets it.
import { createCodemodeRuntime, DynamicWorkerExecutor, OpenApiConnector } from "@cloudflare/codemode";
import { DurableObject } from "cloudflare:workers";

export { CodemodeRuntime } from "@cloudflare/codemode";

const { fetch, Response, URL } = globalThis;

let document;

class Connector extends OpenApiConnector {
  constructor(ctx, env, task) {
    super(ctx, env);
    this.task = task;
  }

  name() {
    return "api";
  }

  spec() {
    document ??= JSON.parse(this.env.DOCUMENT);
    return document;
  }

  tool(name, tool) {
    const reads = Object.values(this.spec().paths).some((path) => path.get?.operationId === name);
    return { ...tool, requiresApproval: !reads };
  }

  async request({ path, method, params, body }) {
    const url = new URL(this.task.api + path);
    for (const [name, value] of Object.entries(params ?? {})) {
      url.searchParams.set(name, value);
    }
    const response = await fetch(url, {
      method: method?.toUpperCase(),
      headers: { ...this.task.headers, "Content-Type": "application/json" },
      body: body && JSON.stringify(body),
    });
    if (!response.ok) {
      throw new Error(`${response.status} ${await response.text()}`);
    }
    const reply = response.status === 204 ? null : await response.json();
    // A program sees no headers, so the one that it needs for paging joins the body.
    const next = response.headers.get("Next-Page");
    return next ? { ...reply, next_token: new URL(next).searchParams.get("_token") } : reply;
  }
}

export class Chat extends DurableObject {
  async fetch(request) {
    const task = await request.json();
    const runtime = createCodemodeRuntime({
      ctx: this.ctx,
      executor: new DynamicWorkerExecutor({ loader: this.env.LOADER }),
      connectors: [new Connector(this.ctx, this.env, task)],
    });
    const tool = runtime.tool();
    const parameters = { type: "object", properties: { code: { type: "string" } }, required: ["code"] };
    const tools = [{ type: "function", function: { name: "codemode", description: tool.description, parameters } }];
    const messages = [{ role: "user", content: task.text }];
    let approvals = 0;
    for (;;) {
      const response = await fetch(`${task.model}/chat/completions`, {
        method: "POST",
        body: JSON.stringify({ model: "scripted", tools, messages }),
      });
      const { choices, error } = await response.json();
      if (!choices?.[0].message.tool_calls) {
        return Response.json({ approvals, error: error?.message });
      }
      messages.push(choices[0].message);
      for (const call of choices[0].message.tool_calls) {
        // The model is not asked while a program waits, and hears only how it ended.
        let output = await runtime.execute(JSON.parse(call.function.arguments));
        while (output.status === "paused") {
          approvals++;
          output = await runtime.approve({ executionId: output.executionId });
        }
        messages.push({ role: "tool", tool_call_id: call.id, content: JSON.stringify(tool.toModelOutput({ output }).value) });
      }
    }
  }
}

export default {
  fetch: (request, env) => env.CHAT.get(env.CHAT.newUniqueId()).fetch(request),
};
