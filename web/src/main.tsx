import { render } from "preact";
import { client } from "./api";
import { App } from "./app";
import { Connection } from "./hooks";
import { applyTheme } from "./parts/theme";

applyTheme();
render(
  <Connection.Provider value={client}>
    <App />
  </Connection.Provider>,
  document.body,
);
