// Who is signed in to the console: the holder of a pasted token, or a person whom the
// provider has vouched for. The server speaks to the provider; this keeps the state.
import { Client, Refusal } from "./client/client";
import type { Schemas } from "./client/types";

const home = new URL(".", location.href).href;
const anonymous = new Client({ url: home });

// Not cookies, which every other port of the same host would be sent too.
const tokenKey = "errand.token";
const renewalKey = "errand.renewal";
const departureKey = "errand.departure";

/** What comes with a provider's token. The times are by this browser's clock. */
interface Renewal {
  refresh_token?: string;
  id_token?: string;
  renewAt: number;
  expiresAt: number;
}

const stored = <T>(storage: Storage, key: string) => JSON.parse(storage.getItem(key) ?? "null") as T | null;

function keep({ token, expires_in, refresh_token, id_token }: Schemas["Tokens"]) {
  const expiresAt = Date.now() + expires_in * 1000;
  const renewal: Renewal = { refresh_token, id_token, expiresAt, renewAt: expiresAt - Math.min(30_000, expires_in * 500) };
  localStorage.setItem(tokenKey, token);
  localStorage.setItem(renewalKey, JSON.stringify(renewal));
}

export const hasToken = () => localStorage.getItem(tokenKey) !== null;
export const cameFromProvider = () => localStorage.getItem(renewalKey) !== null;

export function keepPasted(token: string) {
  localStorage.removeItem(renewalKey);
  localStorage.setItem(tokenKey, token);
}

async function renewIfDue() {
  const held = stored<Renewal>(localStorage, renewalKey);
  if (!held?.refresh_token || Date.now() < held.renewAt) return;
  try {
    const tokens = await anonymous.post("/v1/login/token", {}, { refresh_token: held.refresh_token });
    // The person may have signed out meanwhile.
    if (stored<Renewal>(localStorage, renewalKey)?.refresh_token === held.refresh_token) keep({ ...held, ...tokens });
  } catch (error) {
    const refused = error instanceof Refusal && error.status < 429;
    if (!refused && Date.now() >= held.expiresAt) throw error; // an outage signs nobody out
  }
}

/** The bearer token, renewed if it nears its end. */
export async function currentToken(): Promise<string | undefined> {
  // A refresh token may count only once, so tabs take turns. Only a secure page has locks.
  await (isSecureContext ? navigator.locks.request(renewalKey, renewIfDue) : renewIfDue());
  return localStorage.getItem(tokenKey) ?? undefined;
}

export async function leaveForProvider() {
  const { url, state, verifier } = await anonymous.post("/v1/login/start", {}, { redirect_uri: home });
  sessionStorage.setItem(departureKey, JSON.stringify({ state, verifier, view: location.hash }));
  location.assign(url);
}

/** Completes a sign-in, if the provider has just sent this tab back. */
export async function returnFromProvider() {
  const query = new URLSearchParams(location.search);
  if (!query.has("state")) return;
  const departure = stored<{ state: string; verifier: string; view: string }>(sessionStorage, departureKey);
  sessionStorage.removeItem(departureKey);
  history.replaceState(null, "", home + (departure?.view ?? ""));
  // Otherwise somebody else's link would sign this browser in to their account.
  if (departure?.state !== query.get("state")) throw new Error("That sign-in did not begin in this tab. Sign in again.");
  const code = query.get("code");
  if (!code) throw new Error(`The provider did not sign you in: ${query.get("error_description") ?? query.get("error")}`);
  keep(await anonymous.post("/v1/login/token", {}, { code, verifier: departure.verifier, redirect_uri: home }));
}

export async function signOut() {
  const held = stored<Renewal>(localStorage, renewalKey);
  localStorage.removeItem(renewalKey);
  localStorage.removeItem(tokenKey);
  const body = { refresh_token: held?.refresh_token, id_token: held?.id_token, redirect_uri: home };
  const ended = held && (await anonymous.post("/v1/login/end", {}, body).catch(() => undefined)); // it has ended here either way
  location.assign(ended?.url || home);
}
