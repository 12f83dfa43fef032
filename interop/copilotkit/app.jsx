// A CopilotKit app on errand's AG-UI endpoint. web/test/copilotkit.test.ts drives it.
import { useState } from "react";
import { createRoot } from "react-dom/client";
import {
  CopilotChat,
  CopilotKitProvider,
  HttpAgent,
  useAgent,
  useAgentContext,
  useFrontendTool,
  useInterrupt,
} from "@copilotkit/react-core/v2";
import { z } from "zod";

const query = new URLSearchParams(location.search);
const errand = new HttpAgent({
  url: `${query.get("server")}/agui`,
  headers: { Authorization: `Bearer ${query.get("token")}` },
});

function Shop() {
  const [marked, setMarked] = useState([]);
  const { agent } = useAgent();
  useAgentContext({ description: "The marked products", value: marked });
  useFrontendTool({
    name: "highlight",
    description: "Mark a product on the page",
    parameters: z.object({ product: z.string() }),
    handler: async ({ product }) => {
      setMarked((before) => [...before, product]);
      return { shelf: "top" };
    },
  });
  useInterrupt({
    render: ({ interrupt, resolve }) => (
      <section aria-label="Approval">
        <pre>{interrupt.message}</pre>
        <button onClick={() => resolve({ approved: true })}>Approve</button>
      </section>
    ),
  });
  return (
    <main style={{ height: "80vh" }}>
      <output aria-label="Marked">{marked.join()}</output>
      <output aria-label="State">{JSON.stringify(agent.state)}</output>
      <button onClick={() => agent.setState({ gift: { wrap: true } })}>Wrap it</button>
      <CopilotChat />
    </main>
  );
}

createRoot(document.getElementById("app")).render(
  <CopilotKitProvider agents__unsafe_dev_only={{ default: errand }} enableInspector={false}>
    <Shop />
  </CopilotKitProvider>,
);
