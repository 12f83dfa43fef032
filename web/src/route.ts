import { useEffect, useState } from "preact/hooks";
import { setToken } from "./api";

export const linkTo = (session: string, tab = "") => `#/s/${encodeURIComponent(session)}${tab && `/${tab}`}`;

// A sign-in link holds the token in its fragment, which no server or log sees.
function read(): string[] {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    setToken(token);
    history.replaceState(null, "", "#/");
  }
  try {
    return location.hash.split("/").slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

/** The segments of the address after "#/". */
export function useRoute(): string[] {
  const [route, setRoute] = useState(read);
  useEffect(() => {
    const update = () => setRoute(read());
    addEventListener("hashchange", update);
    update(); // the address may have changed since the first render
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}
