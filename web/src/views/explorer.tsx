import { useEffect, useState } from "preact/hooks";
import { pretty } from "../client/json";
import type { About, Result } from "../client/types";
import { count, plural } from "../format";
import { useGet } from "../hooks";
import { Code, Empty, Foldable, Operation, Page, Problem } from "../parts/basics";
import { Icon } from "../parts/icon";

type Offer = Result<"get", "/v1/tools">;

interface Subject {
  title: string;
  agent?: string;
  task?: string;
}

export function Explorer({ about }: { about: About }) {
  // A flow gives its agent tasks, each with tools of its own, so those come first.
  const tasks = useGet("/v1/tools/tasks", about.flow && {}).value?.tasks ?? [];
  const subjects: Subject[] = [
    ...tasks.map((task) => ({ title: `In ${task}`, agent: about.agents[0]?.name, task })),
    ...about.agents.map(({ name }, i) => ({
      title: (name || "The main agent") + (about.flow && i === 0 ? ", not narrowed" : ""),
      agent: name,
    })),
  ];
  const [picked, setPicked] = useState<string>();
  const { title, agent, task } = subjects.find((s) => s.title === picked) ?? subjects[0] ?? {};
  const [typed, setTyped] = useState("");
  const [query, setQuery] = useState("");
  // Selecting by model spends tokens, so it waits for Enter.
  const costly = about.agents.find((a) => a.name === agent)?.selects_by_model;
  useEffect(() => {
    if (costly) return;
    const timer = setTimeout(() => setQuery(typed), 120);
    return () => clearTimeout(timer);
  }, [typed, costly]);
  const { value: offer, error } = useGet("/v1/tools", query.trim() !== "" && { q: query, agent, task, top: 15 });

  const picker = subjects.length > 1 && (
    <select class="subjects" aria-label="Agent" value={title} onChange={(e) => setPicked(e.currentTarget.value)}>
      {subjects.map((s) => (
        <option key={s.title}>{s.title}</option>
      ))}
    </select>
  );
  return (
    <Page title="Tools" tools={picker}>
      <form class="search" role="search" onSubmit={(e) => (e.preventDefault(), setQuery(typed))}>
        <Icon name="search" />
        <input
          data-main-input
          ref={focus}
          aria-label="Request"
          placeholder={costly ? "Type a request and press Enter" : "Type a request"}
          value={typed}
          onInput={(e) => setTyped(e.currentTarget.value)}
        />
      </form>
      <Problem>{error}</Problem>
      {offer ? (
        <Results offer={offer} />
      ) : (
        <Empty icon="search" title="See what the model would see">
          Type what a person might ask. The tools are ranked as in a real run, and none is called.
        </Empty>
      )}
    </Page>
  );
}

const focus = (element: HTMLElement | null) => element?.focus();

function Results({ offer: { matches, offered, tokens } }: { offer: Offer }) {
  const best = Math.max(...matches.map((m) => m.score), 1e-9);
  return (
    <div class="columns">
      <section aria-label="Ranking">
        <h2 class="label">Ranking</h2>
        {matches.length === 0 && <p class="muted">No tool matches these words.</p>}
        <ol class="ranking">
          {matches.map((m) => (
            <li key={m.name} class="card" data-offered={m.offered}>
              <header>
                <b class="mono">{m.name}</b>
                <Operation value={m.operation} />
                {m.permission !== "allow" && <span class="chip waiting">{m.permission === "ask" ? "asks first" : "denied"}</span>}
                {m.conditional && <span class="chip waiting">rules decide each call</span>}
                {m.offered && <span class="chip running">offered</span>}
              </header>
              <p>
                {m.description
                  .replace(m.operation ?? "", "")
                  .replace(/^[\s:–—-]+/, "")
                  .replace(/\n+/g, " · ")}
              </p>
              <footer>
                <span class="meter tone-0" title={`Score ${m.score.toFixed(2)}`}>
                  <i style={{ width: `${(100 * m.score) / best}%` }} />
                </span>
                <small>{m.reason}</small>
              </footer>
            </li>
          ))}
        </ol>
      </section>
      <section aria-label="Offer">
        <h2 class="label">
          Offered to the model · {plural(offered.length, "tool")} · about {count(tokens)} tokens
        </h2>
        {offered.length === 0 && <p class="muted">None.</p>}
        {offered.map((t) => (
          <Foldable key={t.name} class="card call" summary={<b class="mono">{t.name}</b>}>
            {() => (
              <>
                <p class="plain">{t.description}</p>
                <Code json text={pretty(t.parameters)} />
              </>
            )}
          </Foldable>
        ))}
      </section>
    </div>
  );
}
