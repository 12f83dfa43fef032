// The console's own client.
import { Client } from "./client/client";
import { currentToken, keepPasted } from "./login";

export const client = new Client({ url: new URL(".", location.href).href, token: currentToken });

export function setToken(token: string) {
  keepPasted(token);
  client.forgetToken();
}

addEventListener("storage", () => client.forgetToken()); // another tab may have signed in or out
