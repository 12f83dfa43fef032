// Drives errand's MCP server with both generations of the official TypeScript
// client. tool/mcp's tests run it: node mcp-client.mjs PROGRAM URL TOKEN
import assert from "node:assert/strict";
import console from "node:console";
import process from "node:process";
import { URL } from "node:url";

import * as v2 from "@modelcontextprotocol/client";
import { StdioClientTransport as Stdio2 } from "@modelcontextprotocol/client/stdio";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as Stdio1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HTTP1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [command, url, token] = process.argv.slice(2);

const generations = {
  v1: { Client: Client1, Stdio: Stdio1, HTTP: HTTP1, elicitation: ElicitRequestSchema },
  v2: {
    Client: v2.Client,
    Stdio: Stdio2,
    HTTP: v2.StreamableHTTPClientTransport,
    elicitation: "elicitation/create",
    options: { versionNegotiation: { mode: { pin: "2026-07-28" } } },
  },
};

async function exercise({ Client, elicitation, options }, transport) {
  const client = new Client({ name: "interop", version: "1" }, { capabilities: { elicitation: { form: {} } }, ...options });
  const request = /POST \/orders \{"item":7,"store":"north"\}/;
  const dialogue = [
    [request, { action: "decline" }],
    [request, { action: "accept", content: {} }],
    [/^3 changes[^]*Plank 2 +colour +red → blue/, { action: "accept", content: { leave_out: "2" } }],
    [/^Undo: 2 changes/, { action: "accept", content: {} }],
  ];
  client.setRequestHandler(elicitation, ({ params }) => {
    const [shown, answer] = dialogue.shift();
    assert.match(params.message, shown);
    return answer;
  });
  await client.connect(transport);
  const use = async (name, args) => (await client.callTool({ name, arguments: args })).content[0].text;

  const { tools } = await client.listTools();
  assert.deepEqual(tools.map((t) => t.name).sort(), ["call_tool", "read_result", "run_program", "search_tools", "undo"]);

  const [best] = JSON.parse(await use("search_tools", { query: "place an order" }));
  assert.deepEqual(best.parameters.required, ["item"]);
  const order = { name: best.name, arguments: { item: 7 } };
  assert.match(await use("call_tool", order), /denied/);
  assert.match(await use("call_tool", order), /item 7 from north/);

  const [call] = (await use("call_tool", { name: "listItems" })).match(/call_[a-z2-7]{16}/);
  assert.match(await use("read_result", { call, match: "widget-2999" }), /widget-2999/);

  const code = 'for (const plank of [0, 1, 2]) await tools.paint({ plank, colour: "blue" })';
  const [painted, undoable] = (await client.callTool({ name: "run_program", arguments: { code } })).content;
  assert.match(painted.text, /Changes done: 2/);
  const [set] = undoable.text.match(/set_\w+/);
  assert.match(await use("undo", { set }), /Changes done: 2/);
  assert.deepEqual(dialogue, []);
  await client.close();
}

for (const [name, sdk] of Object.entries(generations)) {
  await exercise(sdk, new sdk.Stdio({ command, env: { ROLE: "errand", GORACE: "atexit_sleep_ms=0" } }));
  console.log(name, "stdio ok");
  await exercise(sdk, new sdk.HTTP(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } }));
  console.log(name, "http ok");
}
