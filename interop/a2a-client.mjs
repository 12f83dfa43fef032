// Uses errand through the official A2A client. Package server/a2a runs it, with the server's URL and a token.
import assert from "node:assert/strict";
import { GetTaskRequest, ListTasksRequest, SendMessageRequest, TaskState } from "@a2a-js/sdk";
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from "@a2a-js/sdk/client";

const [url, token] = process.argv.slice(2);
const fetchImpl = (address, init = {}) => {
  const headers = new Headers(init.headers);
  headers.set("Authorization", `Bearer ${token}`);
  return fetch(address, { ...init, headers });
};
const client = await new ClientFactory({
  transports: [new JsonRpcTransportFactory({ fetchImpl })],
  cardResolver: new DefaultAgentCardResolver({ fetchImpl }),
}).createFromUrl(url);

const message = (part, taskId, configuration) =>
  SendMessageRequest.fromJSON({ message: { messageId: crypto.randomUUID(), role: "ROLE_USER", taskId, parts: [part] }, configuration });
const answerOf = (task) => task.artifacts.at(-1).parts[0].content.value;

const card = await client.getAgentCard();
assert.deepEqual(card.skills.map((skill) => skill.name), ["shop", "brew"]);
assert.equal(card.securitySchemes.bearer.scheme.value.scheme, "Bearer");
assert.deepEqual(card.securityRequirements, [{ schemes: { bearer: { list: [] } } }]);

const hello = message({ text: "hello" });
const heard = await client.sendMessage(hello);
assert.equal(answerOf(heard), "Heard: hello");
assert.deepEqual(await client.sendMessage(hello), heard);
assert.deepEqual(await client.getTask(GetTaskRequest.fromJSON({ id: heard.id })), heard);
await assert.rejects(client.getTask({ id: "none.1" }), { name: /TaskNotFound/ });

const streamed = [];
for await (const { payload } of client.sendMessageStream(message({ text: "buy" }))) streamed.push(payload);
const buying = streamed[0].value;
const { status } = streamed.at(-1).value;
assert.equal(streamed[0].$case, "task");
assert.equal(status.state, TaskState.TASK_STATE_INPUT_REQUIRED);
const { request_id } = status.message.parts[1].content.value;
const bought = await client.sendMessage(message({ data: { request_id, decision: "approve" } }, buying.id));
assert.equal(bought.status.state, TaskState.TASK_STATE_COMPLETED);

const read = await client.sendMessage(message({ raw: btoa("leaves"), filename: "tea.png", mediaType: "image/png" }));
assert.match(answerOf(read), /tea.png=leaves/);
const drawn = await client.sendMessage(message({ text: "draw" }));
assert.equal(drawn.artifacts[0].parts[0].content.value.toString(), "tea");

const slow = await client.sendMessage(message({ text: "slow" }, undefined, { returnImmediately: true }));
let last;
for await (const { payload } of client.resubscribeTask({ id: slow.id })) {
  if (payload.$case === "task") await client.cancelTask({ id: slow.id });
  last = payload.value;
}
assert.equal(last.status.state, TaskState.TASK_STATE_CANCELED);

const list = await client.listTasks(ListTasksRequest.fromJSON({ status: "TASK_STATE_COMPLETED" }));
assert.deepEqual(list.tasks.map((task) => task.id), [drawn.id, read.id, bought.id, heard.id]);
assert.equal((await client.listTasks(ListTasksRequest.fromJSON({}))).totalSize, 5);
