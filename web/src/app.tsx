import { useEffect, useState } from "preact/hooks";
import { client } from "./api";
import type { About } from "./client/types";
import { useGet, usePulse } from "./hooks";
import { MayApprove } from "./parts/approvers";
import { Asker } from "./parts/basics";
import { Icon } from "./parts/icon";
import { Notices } from "./parts/notices";
import { Sidebar } from "./parts/sidebar";
import { usePolled } from "./polling";
import { useRoute } from "./route";
import { Explorer } from "./views/explorer";
import { FlowView } from "./views/flow";
import { InboxView } from "./views/inbox";
import { NotesView } from "./views/notes";
import { Outgoing } from "./views/outgoing";
import { Overview } from "./views/overview";
import { Recipes } from "./views/recipes";
import { Schedules } from "./views/schedules";
import { SessionView } from "./views/session";
import { SignIn } from "./views/signin";
import { Welcome } from "./views/welcome";

export function App({ signInProblem }: { signInProblem?: string }) {
  const route = useRoute();
  const [refused, setRefused] = useState(false);
  const [attempt, setAttempt] = useState(0);
  const about = useGet("/v1/about", {}, attempt);
  const retry = () => setAttempt((n) => n + 1);
  useEffect(() => {
    const refuse = () => setRefused(true);
    client.addEventListener("refused", refuse);
    return () => client.removeEventListener("refused", refuse);
  }, []);
  useEffect(() => setRefused(false), [about.value]);
  useEffect(() => void (refused && retry()), [route]); // a sign-in link may have been opened

  useEffect(() => {
    addEventListener("storage", retry); // another tab may have signed in as somebody else
    return () => removeEventListener("storage", retry);
  }, []);

  const unreachable = Boolean(about.error) && !about.value && !refused;
  useEffect(() => {
    const timer = unreachable ? setInterval(retry, 2000) : undefined; // the server may be starting again
    return () => clearInterval(timer);
  }, [unreachable]);

  const earlier = attempt === 0 ? signInProblem : undefined;
  if (refused || unreachable) return <SignIn problem={refused ? earlier : about.error} onSubmit={retry} />;
  if (!about.value) return null;
  const { id, operator = false } = about.value.caller;
  return (
    <MayApprove.Provider value={operator}>
      <Asker.Provider value={about.value.caller}>
        <Console key={id} about={about.value} route={route} />
      </Asker.Provider>
    </MayApprove.Provider>
  );
}

const shortcuts: Record<string, string> = {
  n: "#/",
  i: "#/inbox",
  t: "#/tools",
  r: "#/recipes",
  s: "#/schedules",
  o: "#/overview",
  f: "#/flow",
  m: "#/notes",
  g: "#/outgoing",
};

function onKey(e: KeyboardEvent) {
  const target = e.target as HTMLElement;
  if (e.key === "Escape") return target.blur();
  if (e.ctrlKey || e.metaKey || e.altKey || target.matches("input, textarea, select")) return;
  const link = shortcuts[e.key];
  if (link) location.hash = link;
  if (e.key === "/") document.querySelector<HTMLElement>("[data-main-input]")?.focus();
  if (link || e.key === "/") e.preventDefault();
}

const sessionsPage = 100;

function Console({ about, route }: { about: About; route: string[] }) {
  const [view = "", id, tab, request] = route;
  const [menu, setMenu] = useState(false);
  const [limit, setLimit] = useState(sessionsPage);
  const pulse = usePulse(3000);
  const listed = useGet("/v1/sessions", { limit }, pulse).value;
  const sessions = listed?.sessions ?? [];
  const inbox = usePolled("/v1/inbox/summary", {}, () => 3000);
  const waiting = inbox.value?.cards ?? 0;

  useEffect(() => setMenu(false), [route]);
  useEffect(() => void (document.title = waiting > 0 ? `(${waiting}) errand` : "errand"), [waiting]);
  useEffect(() => {
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);

  function page() {
    if (view === "s" && id)
      return (
        <SessionView
          key={id}
          id={id}
          tab={tab === "request" ? "" : (tab ?? "")}
          request={request}
          about={about}
          title={sessions.find((s) => s.id === id)?.title}
        />
      );
    if (view === "inbox")
      return <InboxView summary={inbox} approves={Boolean(about.caller.roles?.length) || about.caller.operator} />;
    if (view === "tools") return <Explorer about={about} />;
    if (view === "flow" && about.flow) return <FlowView />;
    if (view === "outgoing" && about.caller.operator) return <Outgoing />;
    if (view === "recipes" && about.recipes) return <Recipes />;
    if (view === "schedules") return <Schedules />;
    if (view === "notes" && about.notes) return <NotesView />;
    if (view === "overview") return <Overview />;
    return <Welcome about={about} />;
  }

  const more = listed?.next && limit < 1000 ? () => setLimit(limit + sessionsPage) : undefined;
  return (
    <div class="shell" data-menu={menu}>
      <button class="skip" onClick={() => document.querySelector("main")?.focus()}>
        Skip to content
      </button>
      <button class="icon menu-button" aria-label="Menu" aria-expanded={menu} onClick={() => setMenu(!menu)}>
        <Icon name="menu" />
        {waiting > 0 && <i class="dot waiting" />}
      </button>
      <Sidebar about={about} view={view} current={id} sessions={sessions} waiting={waiting} onMore={more} />
      <div class="scrim" onClick={() => setMenu(false)} />
      <main tabIndex={-1}>
        {page()}
        <Notices />
      </main>
    </div>
  );
}
