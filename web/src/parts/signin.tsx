// A request that a person sign in to a service behind the tools.
import type { ComponentChildren } from "preact";
import type { Named } from "../client/types";
import { useAction, useClient } from "../hooks";
import { Foldable, Problem } from "./basics";

/** The form takes the code that a sign-in by the bare link ends with. */
export function SignInLink({ request, form }: { request: Named<"input.requested">; form: ComponentChildren }) {
  const client = useClient();
  const action = useAction();
  const { url = "", session_id: id, request_id } = request;

  // Asked with the person's token, the server ties the sign-in to this browser, which spares them the code.
  function open(e: MouseEvent) {
    e.preventDefault();
    if (action.busy) return;
    const tab = window.open(); // browsers allow that only during the click
    action.run(async () => {
      if (!tab) throw new Error("The browser did not open a tab. Allow pop-ups for this site.");
      tab.opener = null;
      try {
        const page = await client.post("/v1/sessions/{id}/sign-in", { id }, { request_id });
        if (!isWebAddress(page.url)) throw new Error("The service's sign-in page is no web address.");
        tab.location.href = page.url;
      } catch (error) {
        tab.close();
        throw error;
      }
    });
  }
  return (
    <>
      <p class="plain">{request.message.replace(`: ${url}`, ".")}</p>
      <p>
        <a href={url} target="_blank" rel="noreferrer" onClick={open}>
          Sign in
        </a>
      </p>
      <Problem>{action.error}</Problem>
      <Foldable class="aside" summary="Enter a code, or decline">
        {() => form}
      </Foldable>
    </>
  );
}

export const isWebAddress = (url?: string): url is string => /^https?:\/\//i.test(url ?? "");
