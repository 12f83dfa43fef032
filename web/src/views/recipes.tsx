import { useRef, useState } from "preact/hooks";
import { client } from "../api";
import { newID, Refusal } from "../client/client";
import { asObject, parseExact } from "../client/json";
import type { Result } from "../client/types";
import { visible } from "../format";
import { useAction, useGet } from "../hooks";
import { Code, Empty, Foldable, Page, Problem } from "../parts/basics";
import { Fields, fieldsOf, readAll } from "../parts/form";
import { Icon } from "../parts/icon";
import { useKeeper, useKeptControls } from "../parts/kept";
import { linkTo } from "../route";

type Recipe = Result<"get", "/v1/recipes">["recipes"][number];

export function Recipes() {
  const [deletions, setDeletions] = useState(0);
  const { value, error } = useGet("/v1/recipes", {}, deletions);
  return (
    <Page title="Recipes">
      <Problem>{error}</Problem>
      {value?.recipes.length === 0 && (
        <Empty icon="code" title="No recipes yet">
          When a chore has worked, say “save that”. It then runs from here, with no model.
        </Empty>
      )}
      {value?.recipes.map((recipe) => (
        <RecipeCard key={`${recipe.own} ${recipe.name}`} recipe={recipe} onDeleted={() => setDeletions((n) => n + 1)} />
      ))}
    </Page>
  );
}

const numbered = (text: string) =>
  text
    .trimEnd()
    .split("\n")
    .map((line, i) => `${String(i + 1).padStart(3)}  ${line}`)
    .join("\n");

function RecipeCard({ recipe: r, onDeleted }: { recipe: Recipe; onDeleted: () => void }) {
  const action = useAction();
  const { properties } = asObject(r.input);
  const fields = fieldsOf(asObject(r.input));
  const [draft, kept, form] = [`recipe ${r.own} ${r.name} `, useKeeper(), useRef<HTMLFormElement>(null)];
  useKeptControls(form, draft);
  const erase = () =>
    confirm(`Delete the recipe “${r.name}”?`) &&
    action.run(() => client.delete("/v1/recipes/{name}", { name: r.name }).then(onDeleted));
  function submit(e: SubmitEvent) {
    e.preventDefault();
    const data = new FormData(e.currentTarget as HTMLFormElement);
    action.run(async () => {
      const session = newID("s_");
      const input = properties ? readAll(fields, data, {}) : parseExact((data.get("input") as string | null) || "{}");
      await client.post("/v1/sessions/{id}/recipes/{name}", { id: session, name: r.name }, { input });
      kept.forget(draft);
      location.hash = linkTo(session);
    });
  }
  // A recipe with no schema may still read its input.
  const free = !properties && (r.input !== undefined || /\binput\b/.test(r.text ?? "input"));
  return (
    <section class="card recipe" aria-label={r.name}>
      <header>
        <h2 class="mono">{r.name}</h2>
        {r.findings.some((f) => f.fails) && <span class="chip failed">No longer fits</span>}
        <small class="muted">{r.own && "only yours"}</small>
        {r.own && (
          <button class="icon" aria-label="Delete" title="Delete" disabled={action.busy} onClick={erase}>
            <Icon name="trash" />
          </button>
        )}
      </header>
      <p>{visible(r.description)}</p>
      {r.findings.map(({ line, message, fails }, i) => (
        <small key={i} class={fails ? "problem" : "muted"}>
          Line {line}: {visible(message)}
        </small>
      ))}
      {r.text && (
        <Foldable class="aside" summary="Code">
          {() => <Code text={numbered(r.text ?? "")} />}
        </Foldable>
      )}
      <form class="form" ref={form} onSubmit={submit}>
        <Fields fields={fields} />
        {free && (
          <label class="field">
            <span>
              Input <small>optional</small>
            </span>
            <textarea name="input" class="mono" rows={2} placeholder="A JSON object" />
          </label>
        )}
        <Problem>{action.error}</Problem>
        <div class="actions">
          <button class="primary" disabled={action.busy}>
            Run
          </button>
        </div>
      </form>
    </section>
  );
}

/** Lets an operator write a session's last program into the folder. */
export function SaveRecipe({ session }: { session: string }) {
  const action = useAction();
  const [saved, setSaved] = useState<string>();
  const [form, canSave] = [useRef<HTMLFormElement>(null), useGet("/v1/recipes", {}).value?.can_save];
  useKeptControls(form, canSave ? `saving ${session}` : undefined);
  if (!canSave) return null;
  function submit(e: SubmitEvent) {
    e.preventDefault();
    const data = new FormData(e.currentTarget as HTMLFormElement);
    const [name, description] = [(data.get("name") as string).trim(), data.get("description") as string];
    const save = (replace: boolean) => client.post("/v1/recipes", {}, { session_id: session, name, description, replace });
    setSaved(undefined);
    action.run(async () => {
      await save(false).catch((error: unknown) => {
        const taken = error instanceof Refusal && error.status === 409;
        if (!taken || !confirm(`Replace the recipe “${name}”?`)) throw error;
        return save(true);
      });
      setSaved(name);
    });
  }
  return (
    <section aria-label="Save as a recipe">
      <h2 class="label">Save the last program</h2>
      <form class="form" ref={form} onSubmit={submit}>
        <label class="field">
          <span>Name</span>
          <input name="name" required placeholder="close-stale" autoComplete="off" />
        </label>
        <label class="field">
          <span>
            Description <small>optional</small>
          </span>
          <input name="description" autoComplete="off" />
        </label>
        <Problem>{action.error}</Problem>
        <div class="actions">
          <button disabled={action.busy}>Save as a recipe</button>
        </div>
        <small role="status">{saved && <a href="#/recipes">Saved as {saved}.</a>}</small>
      </form>
    </section>
  );
}
