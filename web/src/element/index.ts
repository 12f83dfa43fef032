// What the package gives as "errand-chat". Importing it defines the element.
import { ErrandChat } from "./element.js";

export * from "../client/index.js";
export { ErrandChat };

if (!customElements.get("errand-chat")) customElements.define("errand-chat", ErrandChat);

declare global {
  interface HTMLElementTagNameMap {
    "errand-chat": ErrandChat;
  }
}
