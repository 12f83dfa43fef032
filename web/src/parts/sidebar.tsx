import type { About, SessionInfo } from "../client/types";
import { hasToken, signOut } from "../login";
import { Icon, type IconName } from "./icon";
import { forgetDrafts } from "./kept";
import { Sessions } from "./sessions";
import { toggleTheme } from "./theme";

const views: [view: string, title: string, icon: IconName, key: string][] = [
  ["", "New chat", "plus", "N"],
  ["inbox", "Inbox", "inbox", "I"],
  ["tools", "Tools", "search", "T"],
  ["recipes", "Recipes", "code", "R"],
  ["schedules", "Schedules", "clock", "S"],
  ["notes", "Notes", "spark", "M"],
  ["overview", "Overview", "chart", "O"],
  ["outgoing", "Outgoing", "send", "G"],
  ["flow", "Flow", "flow", "F"],
];

interface Props {
  about: About;
  view: string;
  current?: string;
  sessions: SessionInfo[];
  waiting: number;
  onMore?: () => void;
}

export function Sidebar({ about, view, current, sessions, waiting, onMore }: Props) {
  return (
    <aside class="sidebar">
      <a class="brand" href="#/">
        <img src="icon.svg" alt="" /> errand
      </a>
      <nav aria-label="Views">
        {views
          .filter(([name]) => name !== "flow" || about.flow)
          .filter(([name]) => name !== "recipes" || about.recipes)
          .filter(([name]) => name !== "outgoing" || about.subscriptions)
          .filter(([name]) => name !== "notes" || about.notes)
          .map(([name, title, icon, key]) => (
            <a key={name} href={`#/${name}`} aria-current={name === view && "page"} aria-keyshortcuts={key}>
              <Icon name={icon} />
              <span>{title}</span>
              {name === "inbox" && waiting > 0 ? <b class="badge">{waiting}</b> : <kbd aria-hidden="true">{key}</kbd>}
            </a>
          ))}
      </nav>
      <Sessions recent={sessions} current={current} onMore={onMore} />
      <footer>
        <div>
          <b title={about.caller.id}>{about.caller.name}</b>
          <small title={about.caller.roles?.join(", ")}>{about.caller.roles?.join(", ") ?? about.agents[0]?.model}</small>
        </div>
        <button class="icon" aria-label="Switch theme" title="Switch theme" onClick={toggleTheme}>
          <Icon name="theme" />
        </button>
        {hasToken() && (
          <button class="icon" aria-label="Sign out" title="Sign out" onClick={() => (forgetDrafts(), void signOut())}>
            <Icon name="leave" />
          </button>
        )}
      </footer>
    </aside>
  );
}
