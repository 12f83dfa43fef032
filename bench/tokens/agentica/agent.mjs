// Drives Agentica with its default settings.
//
//   node agent.mjs DOCUMENT.json
//
// It loads the document and prints {"operations": N}. Then, for each line
// {"model", "api", "headers", "text"} on stdin, it plays one user turn and prints {} or
// {"error"}. A new model URL begins a new conversation.
import { readFileSync } from "node:fs";
import process from "node:process";
import { createInterface } from "node:readline";

import { Agentica } from "@agentica/core";
import { HttpLlm, OpenApi } from "@samchon/openapi";
import OpenAI from "openai";

const print = (value) => process.stdout.write(JSON.stringify(value) + "\n");

const document = JSON.parse(readFileSync(process.argv[2], "utf8"));
if (document.openapi?.startsWith("3.2")) {
  document.openapi = "3.1.0"; // Agentica refuses 3.2
}
const application = HttpLlm.application({ model: "chatgpt", document: OpenApi.convert(document) });
print({ operations: application.functions.length });

// Agentica drops many query parameters and then refuses to send a call that has
// none. An empty query lets it finish such tasks, so that they can be compared.
let failure;
async function execute({ arguments: input, ...call }) {
  const query = call.function.route().query ? input.query ?? {} : undefined;
  try {
    return await HttpLlm.propagate({ ...call, input: { ...input, query } });
  } catch (error) {
    failure = error;
    throw error;
  }
}

const agents = new Map();
for await (const line of createInterface({ input: process.stdin })) {
  const { model, api, headers, text } = JSON.parse(line);
  if (!agents.has(model)) {
    agents.set(model, new Agentica({
      model: "chatgpt",
      vendor: { api: new OpenAI({ apiKey: "none", baseURL: model, maxRetries: 0 }), model: "scripted" },
      controllers: [{ protocol: "http", name: "api", application, connection: { host: api, headers }, execute }],
    }).on("validate", ({ result }) => {
      failure ??= `it wants ${result.errors[0].path} to be ${result.errors[0].expected}`;
    }));
  }
  failure = undefined;
  await agents.get(model).conversate(text).catch((error) => { failure = error; });
  print({ error: failure?.toString() });
}
