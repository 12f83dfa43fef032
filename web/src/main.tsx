import { render } from "preact";
import { client } from "./api";
import { App } from "./app";
import { Connection, messageOf } from "./hooks";
import { returnFromProvider } from "./login";
import { applyTheme } from "./parts/theme";

applyTheme();
void returnFromProvider()
  .then(() => undefined, messageOf)
  .then((problem) =>
    render(
      <Connection.Provider value={client}>
        <App signInProblem={problem} />
      </Connection.Provider>,
      document.body,
    ),
  );
