// The console's own client, and where it keeps its token.
import { Client } from "./client/client";

// Not a cookie, which every other port of the same host would be sent too.
const tokenKey = "errand.token";

export const client = new Client({
  url: new URL(".", location.href).href,
  token: () => localStorage.getItem(tokenKey) ?? undefined,
});

export const hasToken = () => localStorage.getItem(tokenKey) !== null;

export function setToken(token: string) {
  localStorage.setItem(tokenKey, token);
  client.forgetToken();
}

export function forgetToken() {
  localStorage.removeItem(tokenKey);
  client.forgetToken();
}

addEventListener("storage", () => client.forgetToken()); // another tab may have signed in or out
