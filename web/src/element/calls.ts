// Runs the page's tools, each call at most once in this browser.
import { useEffect } from "preact/hooks";
import type { Client } from "../client/client";
import type { Feed } from "../client/feed";
import { isPageCall, runPageCall, type PageCall, type PageTool } from "../client/page";
import { messageOf, useClient } from "../hooks";
import { notify } from "../parts/notices";

const taken = new Set<string>();
let queue = Promise.resolve();

/** Runs the calls that wait, in order. One whose tool the page lacks keeps waiting for it. */
export function usePageCalls(feed: Feed, tools: PageTool[]) {
  const client = useClient();
  useEffect(() => {
    if (feed.state !== "live") return;
    for (const asking of feed.root.fold.waiting.values()) {
      const call = asking.request;
      const tool = tools.find(({ name }) => name === call.tool);
      if (!isPageCall(call) || !tool || taken.has(call.request_id)) continue;
      taken.add(call.request_id);
      queue = queue
        .then(() => (asking.open ? runOnce(client, call, tool) : undefined))
        .catch((error: unknown) => void notify(client, `The agent did not get the result of ${call.tool}: ${messageOf(error)}`));
    }
  }, [feed.state, feed.version, tools]);
}

const begunKey = "errand.begun";
const begunKept = 100;

const interrupted = {
  run() {
    throw new Error("The page was closed or left while the tool ran, so it may have taken effect.");
  },
};

/**
 * A tool that leaves the page would find its own call waiting on the next one, and a second
 * tab would see it too. So a call is marked before it runs, under a lock where there are any.
 */
async function runOnce(client: Client, call: PageCall, tool: PageTool) {
  const run = () => {
    const begun = localStorage.getItem(begunKey)?.split(" ") ?? [];
    localStorage.setItem(begunKey, [...begun, call.request_id].slice(-begunKept).join(" "));
    return runPageCall(client, call, begun.includes(call.request_id) ? interrupted : tool);
  };
  await (isSecureContext ? navigator.locks.request(call.request_id, run) : run());
}
