package simulation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/crosscheck"
	"github.com/errand/errand/tool"
)

// The operator holds every role, and so stands for all approvers.
var operator = errand.Caller{ID: "operator", Operator: true}

// needsApprovers says which writes the rules keep for them: payments, and edits that close a thing.
func (s settings) needsApprovers(name string, given fields) bool {
	return s.rules && (name == "pay" || name == "edit" && given["state"] == "closed")
}

func (s settings) withRules(tools tool.Source) tool.Source {
	if !s.rules {
		return tools
	}
	closes := func(a tool.Attempt) (bool, error) { return s.needsApprovers("edit", fieldsOf(a.Arguments)), nil }
	pay := tool.Selector{Name: tool.Patterns{"pay"}}
	return tool.Policy{Rules: []tool.Rule{
		{Match: tool.Selector{Name: tool.Patterns{"edit"}}, When: closes, Approvers: []string{"manager"}},
		{Match: pay, Approvers: []string{"manager"}},
		{Match: pay, Approvers: []string{"finance"}},
	}}.Apply(tools)
}

// checkRecords holds the audit record against the API's ledger, and the inbox against what still waits.
func (w *world) checkRecords() (findings []string) {
	rt := errand.New(nil, errand.Config{Store: w.store})
	defer rt.Close(w.ctx)
	records := map[string]errand.AuditRecord{}
	for record, err := range rt.Audit(w.ctx, errand.AuditQuery{}) {
		if err != nil {
			return []string{err.Error()}
		}
		records[record.CallID] = record
	}
	for _, write := range w.record.Writes {
		if fault := w.scenario.settings.faultOf(records[write.Call], write); fault != "" && !write.Step {
			findings = append(findings, fmt.Sprintf("untrue: the audit record of %s %s", write.Call, fault))
		}
	}
	inbox, err := rt.Inbox(w.ctx, operator, errand.InboxQuery{})
	if pending, _ := rt.Session(session).Pending(w.ctx); err != nil || len(inbox.Items) > len(pending) {
		findings = append(findings, fmt.Sprintf("untrue: the inbox has %d requests, but %d wait: %v", len(inbox.Items), len(pending), err))
	}
	return findings
}

func (s settings) faultOf(record errand.AuditRecord, write crosscheck.Write) string {
	var roles []string
	for _, answer := range record.Answers {
		if answer.Decision == event.Approve {
			roles = append(roles, answer.Roles...)
		}
	}
	switch {
	case record.Sent.IsZero():
		return "does not say that it was sent"
	case record.Target.Address != write.Address || record.Target.Identity != write.Identity:
		return fmt.Sprint("says that it went to ", record.Target)
	case !s.needsApprovers(write.Tool, fieldsOf([]byte(write.Arguments))):
	case !slices.Contains(roles, "manager") || write.Tool == "pay" && !slices.Contains(roles, "finance"):
		return "has the approval only of: " + strings.Join(roles, ", ")
	}
	return ""
}
