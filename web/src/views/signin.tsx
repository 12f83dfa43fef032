import { setToken } from "../api";
import { useAction, useGet } from "../hooks";
import { cameFromProvider, hasToken, leaveForProvider } from "../login";
import { Foldable, Problem } from "../parts/basics";

/** People paste the whole link that the server prints, or its whole line, as often as the token. */
function tokenIn(pasted: string): string {
  const fragment = /#(token=\S+)/.exec(pasted)?.[1];
  return new URLSearchParams(fragment).get("token") ?? pasted.replace(/^\s*Token: /, "").trim();
}

function lastRefusal() {
  if (cameFromProvider()) return "Your sign-in has ended.";
  return hasToken() && "The server did not accept the last token.";
}

export function SignIn({ problem, onSubmit }: { problem?: string; onSubmit: () => void }) {
  const login = useGet("/v1/login", {});
  const provider = login.value?.provider;
  const leaving = useAction();
  function submit(e: SubmitEvent) {
    e.preventDefault();
    const pasted = new FormData(e.currentTarget as HTMLFormElement).get("token");
    if (typeof pasted === "string" && pasted.trim()) setToken(tokenIn(pasted));
    onSubmit();
  }
  const tokenForm = () => (
    <form class="form" onSubmit={submit}>
      <input name="token" type="password" aria-label="Token" placeholder="Token or link" autoComplete="off" autoFocus />
      <button class={provider ? undefined : "primary"}>{provider ? "Use the token" : "Sign in"}</button>
    </form>
  );
  if (!login.value && !login.error) return null;
  return (
    <main class="welcome signin">
      <img src="icon.svg" alt="" />
      <h1>Sign in to errand</h1>
      {provider ? (
        <>
          <p>You sign in with your usual account, and come back here.</p>
          <button class="primary" autoFocus onClick={() => leaving.run(leaveForProvider)}>
            Sign in
          </button>
          <Foldable class="aside" summary="I have a token">
            {tokenForm}
          </Foldable>
        </>
      ) : (
        <>
          <p>Open the link that the server printed, or paste that link or its token.</p>
          {tokenForm()}
        </>
      )}
      <Problem>{leaving.error ?? problem ?? lastRefusal()}</Problem>
    </main>
  );
}
