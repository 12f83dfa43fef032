import { useMemo } from "preact/hooks";
import { newID } from "../client/client";
import type { About } from "../client/types";
import { Composer } from "../parts/composer";
import { linkTo } from "../route";

export function Welcome({ about }: { about: About }) {
  const session = useMemo(() => newID("chat_"), []);
  const agent = about.agents[0];
  return (
    <div class="welcome">
      <img src="icon.svg" alt="" />
      <h1>What needs doing?</h1>
      <p>{agent?.description ?? "Say it in your own words. You will see every step as it happens."}</p>
      <Composer session={session} about={about} draft="" focus onSent={() => (location.hash = linkTo(session))} />
      {agent?.model?.startsWith("offline") && (
        <small>No language model is set up. errand will search for your words, and you pick the operation and fill it in.</small>
      )}
    </div>
  );
}
