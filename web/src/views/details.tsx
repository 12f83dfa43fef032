// The panel beside a chat: what is allowed, the plan, the team, the files and the cost.
import type { ComponentChildren } from "preact";
import { client } from "../api";
import type { Feed } from "../client/feed";
import type { Transcript } from "../client/transcript";
import type { Named } from "../client/types";
import { cost, count, exact, percent, size } from "../format";
import { useAction, useGet, useThrottled } from "../hooks";
import { AnswerRow } from "../parts/answers";
import { Operation, Problem, TargetView } from "../parts/basics";
import { StateMark, stateOf } from "../parts/call";
import { Facts } from "../parts/component";
import { Download } from "../parts/file";
import { Icon } from "../parts/icon";
import { SaveRecipe } from "./recipes";

function Section({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section aria-label={title}>
      <h2 class="label">{title}</h2>
      {children}
    </section>
  );
}

export function Details({ feed, recipes }: { feed: Feed; recipes: boolean }) {
  const { items, plan, delegations, artifacts, skills } = feed.root.fold;
  const newest = [...new Map(artifacts.map((a) => [`${a.path}/${a.file.name}`, a])).values()];
  return (
    <aside class="details" aria-label="Details">
      <AllowedTools feed={feed} />
      {plan && <Plan plan={plan} />}
      {delegations.length > 0 && (
        <Section title="Sub-agents">
          <Team feed={feed} transcript={feed.root} />
        </Section>
      )}
      {newest.length > 0 && (
        <Section title="Artifacts">
          {newest.map(({ seq, session_id, file }) => (
            <div key={seq} class="line">
              <Icon name="file" />
              <span>{file.name}</span>
              <small>{size(file.size)}</small>
              <Download session={session_id} seq={seq} name={file.name ?? "file"} />
            </div>
          ))}
        </Section>
      )}
      {skills.size > 0 && (
        <Section title="Skills">
          {[...skills].map((skill) => (
            <div key={skill} class="line">
              <Icon name="spark" />
              <span>{skill}</span>
            </div>
          ))}
        </Section>
      )}
      {recipes && items.some((item) => item.kind === "call" && item.tool === "run_program") && <SaveRecipe session={feed.id} />}
      <Usage feed={feed} />
    </aside>
  );
}

/** The server counts, since the page reads the logs of only some sub-agents. */
function Usage({ feed }: { feed: Feed }) {
  const version = useThrottled(feed.version, 400);
  const { value, error } = useGet("/v1/sessions/{id}/figures", feed.root.seq > 0 && { id: feed.id }, `${version} ${feed.state}`);
  if (!value) return <Problem>{error}</Problem>;
  const { model_calls, tool_calls, usage } = value;
  return (
    <Section title="Usage">
      <Facts
        facts={[
          ["Model calls", exact(model_calls)],
          ["Tool calls", exact(tool_calls)],
          ["Tokens in", exact(usage.input)],
          ["From the cache", percent(usage.cached ?? 0, usage.input)],
          ["Tokens out", exact(usage.output)],
          ...(usage.cost ? [["Cost", cost(usage.cost)]] : []),
        ]}
      />
    </Section>
  );
}

function AllowedTools({ feed }: { feed: Feed }) {
  const { allowedAt } = feed.root.fold;
  const { value, error } = useGet("/v1/sessions/{id}/allowed", allowedAt > 0 && { id: feed.id }, allowedAt);
  const action = useAction();
  if (!value?.allowed.length && !error) return null;
  return (
    <Section title="Allowed without asking">
      {value?.allowed.map(({ tool, operation, target, by }) => (
        <div key={JSON.stringify([tool, operation, target])} class="allowed">
          <p class="subject">
            <b class="mono">{tool}</b> <Operation value={operation} />
          </p>
          <TargetView target={target} />
          <AnswerRow>
            <small>by {by}</small>
            <button
              aria-label={`Withdraw ${tool}`}
              disabled={action.busy}
              onClick={() => action.run(() => client.delete("/v1/sessions/{id}/allowed/{tool}", { id: feed.id, tool }))}
            >
              Withdraw
            </button>
          </AnswerRow>
        </div>
      ))}
      <Problem>{action.error ?? error}</Problem>
    </Section>
  );
}

const box = /^\s*(?:[-*]\s*)?\[([ xX])\]\s*/;

function Plan({ plan: { beliefs = [], desires = [], intentions = [] } }: { plan: Named<"bdi.updated"> }) {
  return (
    <>
      <Section title="Plan">
        {desires.map((desire, i) => (
          <p key={i} class="goal">
            {desire}
          </p>
        ))}
        <ul class="checklist">
          {intentions.map((step, i) => {
            const done = box.exec(step)?.[1]?.toLowerCase() === "x";
            return (
              <li key={i} data-done={done}>
                <span class={done ? "mark ok" : "mark open"} role="img" aria-label={done ? "done" : "to do"}>
                  {done && <Icon name="check" />}
                </span>
                {step.replace(box, "")}
              </li>
            );
          })}
        </ul>
      </Section>
      {beliefs.length > 0 && (
        <Section title="Beliefs">
          <ul class="beliefs">
            {beliefs.map((belief, i) => (
              <li key={i}>{belief}</li>
            ))}
          </ul>
        </Section>
      )}
    </>
  );
}

const membersShown = 20;

function Team({ feed, transcript }: { feed: Feed; transcript: Transcript }) {
  const members = transcript.fold.delegations.slice(-membersShown);
  return members.length === 0 ? null : (
    <ul class="team">
      {members.map((call) => (
        <li key={call.key}>
          <div class="line" title={call.child?.task}>
            <StateMark state={stateOf(call)} />
            <span>{call.child?.agent}</span>
            {call.child?.usage && <small>{count(call.child.usage.input + call.child.usage.output)} tokens</small>}
          </div>
          <Team feed={feed} transcript={feed.child(call)} />
        </li>
      ))}
    </ul>
  );
}
