// The script that the binary serves. It knows its server by its own address.
import { ErrandChat } from "./element.js";

export * from "../client/index.js";

ErrandChat.server = new URL(".", import.meta.url).href;
if (!customElements.get("errand-chat")) customElements.define("errand-chat", ErrandChat);
