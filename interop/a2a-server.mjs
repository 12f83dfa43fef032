// An agent on the official A2A server, for package remote. It takes a binding and a token, and
// prints its URL. It ends with its standard input.
import { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } from "@a2a-js/sdk/server/express";
import express from "express";

const [protocolBinding, token] = process.argv.slice(2);
const contexts = new Map();

function report(bus, taskId, state, text) {
  const message = text && { messageId: crypto.randomUUID(), role: "ROLE_AGENT", parts: [{ text }] };
  bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId: contexts.get(taskId), status: { state, message } })));
}

const executor = {
  async execute({ taskId, contextId, task, userMessage }, bus) {
    contexts.set(taskId, contextId);
    bus.publish(AgentEvent.task(task ?? Task.fromJSON({ id: taskId, contextId, status: { state: "TASK_STATE_SUBMITTED" } })));
    if (!task) return report(bus, taskId, "TASK_STATE_INPUT_REQUIRED", "Which invoice?");
    const parts = [{ text: `${userMessage.parts[0].content.value} is paid.` }, { raw: btoa("paid"), filename: "receipt.txt" }];
    bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact: { artifactId: "a", parts } })));
    report(bus, taskId, "TASK_STATE_COMPLETED");
  },
  async cancelTask(taskId, bus) {
    report(bus, taskId, "TASK_STATE_CANCELED");
    bus.finished();
  },
};

const app = express();
const server = app.listen(0, "127.0.0.1", () => {
  const url = `http://127.0.0.1:${server.address().port}`;
  const supportedInterfaces = [{ url: `${url}/agent`, protocolBinding, protocolVersion: "1.0" }];
  const card = AgentCard.fromJSON({ name: "billing", description: "Pays invoices", version: "1", capabilities: {}, supportedInterfaces });
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
  const binding = protocolBinding === "JSONRPC" ? jsonRpcHandler : restHandler;
  app.use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }));
  app.use((request, response, next) => (request.get("Authorization") === `Bearer ${token}` ? next() : response.sendStatus(401)));
  app.use("/agent", binding({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
  console.log(url);
});
process.stdin.on("end", () => process.exit()).resume();
