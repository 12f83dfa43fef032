package main

import (
	"fmt"

	"github.com/errand/errand/model/modeltest"
)

const chore = `const issues = await all(tools.issueListIssues, {...at, state: "open", labels: "wontfix"});
// Gitea lists every issue if the repository has no such label.
const doomed = issues.filter(issue => issue.labels.some(label => label.name === "wontfix"));
for (const issue of doomed) await tools.issueEditIssue({...at, index: issue.number, body: {state: "closed"}});
return {closed: doomed.length};`

// script is what a model might say to the three requests. It fails if it is asked again.
func script(owner, repo string) *modeltest.Model {
	at := fmt.Sprintf(`{"owner":%q,"repo":%q}`, owner, repo)
	return modeltest.New(
		modeltest.Call("run_program", fmt.Sprintf(`{"code":%q}`, "const at = "+at+";\n"+chore)),
		modeltest.Say("That is done."),
		modeltest.Call("save_recipe", fmt.Sprintf(`{"name":"close-wontfix","description":"Close the issues labelled wontfix.",
			"input":{"owner":"string","repo":"string"},"code":%q}`, "const at = input;\n"+chore)),
		modeltest.Say("It is saved as close-wontfix."),
		modeltest.Call("create_schedule", `{"name":"tidy","cron":"@every 2s","zone":"UTC","recipe":"close-wontfix","input":`+at+`}`),
		modeltest.Say("It will run every two seconds."),
	)
}
