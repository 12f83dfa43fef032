// The official client checks the order and the shape of every event itself.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { HttpAgent } from "@ag-ui/client";
import { startSite, token } from "./site";

const site = await startSite();
after(() => site.close());

function thread(threadId: string, content: string) {
  const agent = new HttpAgent({
    url: `${site.url}/agui`,
    threadId,
    headers: { Authorization: `Bearer ${token}` },
  });
  agent.addMessage({ id: "first", role: "user", content });
  return agent;
}

function approve(agent: HttpAgent) {
  return agent.runAgent({
    resume: agent.pendingInterrupts.map(({ id }) => ({
      interruptId: id,
      status: "resolved",
      payload: { approved: true },
    })),
  });
}

test("completes runs with a call", async () => {
  const agent = thread("plain", "What is in my cart?");
  await agent.runAgent();
  agent.addMessage({ id: "second", role: "user", content: "Thanks" });
  await agent.runAgent();
  assert.deepEqual(
    agent.messages.map((m) => m.role),
    ["user", "assistant", "tool", "assistant", "user", "assistant"],
  );
  assert.equal(agent.messages.at(-1)?.content, "You said: Thanks");
});

test("an approval is an interrupt, and a resume answers it", async () => {
  const agent = thread("order", "Buy the Heron");
  await agent.runAgent();
  const call = agent.messages.flatMap((m) => (m.role === "assistant" ? (m.toolCalls ?? []) : []))[0];
  assert.equal(call?.function.name, "addToCart");
  assert.deepEqual(
    agent.pendingInterrupts.map((i) => i.toolCallId),
    [call.id],
  );
  assert.ok(agent.messages.some((m) => m.role === "reasoning"));
  await approve(agent);
  assert.match(JSON.stringify(agent.messages.find((m) => m.role === "tool" && m.toolCallId === call.id)), /heron-16/);
});

test("a sub-agent's approval is an interrupt too", async () => {
  const agent = thread("team", "Find a laptop");
  await agent.runAgent();
  assert.equal(agent.pendingInterrupts[0]?.metadata?.agent, "buyer");
  await approve(agent);
  assert.deepEqual(agent.pendingInterrupts, []);
  assert.equal(agent.messages.at(-1)?.content, "It is in your cart, and the comparison is in the report.");
});

test("a failure is a run error", async () => {
  let message = "";
  await thread("failing", "Fail").runAgent({}, { onRunErrorEvent: ({ event }) => void (message = event.message) });
  assert.match(message, /out of credit/);
});

test("a change set is one interrupt, of which a part can be approved", async () => {
  const agent = thread("set", "Stock up");
  await agent.runAgent();
  const [set, ...others] = agent.pendingInterrupts;
  assert.ok(set && others.length === 0);
  assert.match(set.message ?? "", /^2 changes.*vole-grey.*tote-green/s);
  await agent.runAgent({
    resume: [
      {
        interruptId: set.id,
        status: "resolved",
        payload: { approved: true, only: [2] },
      },
    ],
  });
  const results = agent.messages.filter((m) => m.role === "tool").map((m) => JSON.stringify(m.content));
  assert.match(results[0] ?? "", /left this change out|denied/);
  assert.match(results[1] ?? "", /tote-green/);
});

test("a shorter history forks the thread, and a replayed resume tells what happened", async () => {
  const agent = thread("edits", "One");
  await agent.runAgent();
  agent.setMessages([{ id: "edited", role: "user", content: "Move house" }]);
  await agent.runAgent();
  const [messages, interrupts] = structuredClone([agent.messages, agent.pendingInterrupts] as const);
  await approve(agent);
  const outcome = agent.messages;

  agent.setMessages(messages); // as if the reply had been lost
  agent.pendingInterrupts = interrupts;
  await approve(agent);
  assert.deepEqual(agent.messages, outcome);
  assert.doesNotMatch(await site.api("/v1/sessions/edits/log"), /Move house/);
});

test("an undo is a call with an interrupt of its own", async () => {
  const agent = thread("undo", "Move house");
  await agent.runAgent();
  await approve(agent);
  await agent.runAgent({ forwardedProps: { errand: { undo: true } } });
  assert.match(agent.pendingInterrupts[0]?.message ?? "", /^Undo: 1 change/);
  await approve(agent);
  assert.match(JSON.stringify(agent.messages.at(-1)?.content), /Changes done: 1/);
});
