import { useEffect } from "preact/hooks";
import { client } from "../api";
import type { About } from "../client/types";
import { useAction, useFeed, useGet } from "../hooks";
import { waitsOnlyForApprovers } from "../parts/approvers";
import { Empty, Problem } from "../parts/basics";
import { Chat } from "../parts/chat";
import { saveFile } from "../parts/file";
import { Icon } from "../parts/icon";
import { BelowMessage } from "../parts/items";
import { linkTo } from "../route";
import { Details } from "./details";
import { SessionFlow } from "./flow";
import { Retry } from "./retry";
import { Timeline } from "./timeline";

const tabs = [
  ["", "Chat"],
  ["timeline", "Timeline"],
  ["flow", "Flow"],
  ["details", "Details"],
] as const;

const statusText = {
  running: "Working",
  waiting: "Needs you",
  sleeping: "Waiting",
  done: "",
  stopped: "Stopped",
  failed: "Failed",
};

interface Props {
  id: string;
  tab: string;
  about: About;
  /** Its title, if it is among the recent sessions. */
  title?: string;
  /** The request or change set that a link leads to. */
  request?: string;
}

export function SessionView({ id, tab, about, title, request }: Props) {
  const feed = useFeed(id);
  const action = useAction();
  const { status } = feed.root.fold;
  useEffect(() => void client.dispatchEvent(new Event("change")), [status]);
  // A notice links to the asker's chat, which an approver may not read. Their inbox has the request.
  const forInbox = feed.state === "missing" && Boolean(request) && Boolean(about.caller.roles?.length);
  useEffect(() => void (forInbox && location.replace("#/inbox")), [forInbox]);

  const older = useGet("/v1/sessions/{id}", title === undefined && feed.loaded && { id }).value;

  async function saveScenario() {
    const response = await client.fetch("get", "/v1/sessions/{id}/scenario", { id });
    saveFile(await response.blob(), `scenario-${id}.yaml`);
  }

  async function erase() {
    if (!confirm("Delete this session and its files for good?")) return;
    await client.delete("/v1/sessions/{id}", { id });
    location.hash = "#/";
  }

  if (feed.state === "missing") {
    return (
      <Empty icon="search" title="No such session">
        It may have been deleted. <a href="#/">Start a new chat.</a>
      </Empty>
    );
  }
  const forOthers = status === "waiting" && !about.caller.operator && waitsOnlyForApprovers(feed.root.fold.items);
  const state = feed.state === "reconnecting" ? "Reconnecting…" : forOthers ? "Waits for an approver" : statusText[status];
  return (
    <>
      <header class="bar">
        <h1>{title ?? older?.title ?? (older && id)}</h1>
        <span role="status">{state && <span class={`chip ${feed.state === "live" ? status : "failed"}`}>{state}</span>}</span>
        <nav class="segments" aria-label="Session">
          {tabs
            .filter(([name]) => name !== "flow" || about.flow)
            .map(([name, text]) => (
              <a key={name} class={`tab-${name}`} href={linkTo(id, name)} aria-current={name === tab && "page"}>
                {text}
              </a>
            ))}
        </nav>
        <button
          class="icon"
          aria-label="Save as a benchmark scenario"
          title="Save as a benchmark scenario"
          onClick={() => action.run(saveScenario)}
        >
          <Icon name="flask" />
        </button>
        <button class="icon" aria-label="Delete session" title="Delete session" onClick={() => action.run(erase)}>
          <Icon name="trash" />
        </button>
      </header>
      <Problem>{action.error}</Problem>
      {feed.loaded && tab === "timeline" && <Timeline feed={feed} operator={about.caller.operator} />}
      {feed.loaded && tab === "flow" && <SessionFlow id={id} seq={feed.root.seq} />}
      {feed.loaded && tab !== "timeline" && tab !== "flow" && (
        <div class="split" data-tab={tab}>
          <BelowMessage.Provider value={(message) => <Retry feed={feed} event={message} />}>
            <Chat feed={feed} about={about} request={request} focus />
          </BelowMessage.Provider>
          <Details feed={feed} recipes={about.recipes} />
        </div>
      )}
    </>
  );
}
