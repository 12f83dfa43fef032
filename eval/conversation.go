package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/eval/internal/secrets"
	"github.com/errand/errand/eval/replay"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
)

// A conversation plays the person's side of one trial.
type conversation struct {
	bench    *callBenchmark
	scenario *Scenario
	trial    *Trial
	tape     *replay.Tape
	session  *errand.Session
	log      *transcript

	// returned holds the secrets in the results of calls, which may run at once.
	mu       sync.Mutex
	returned []string
}

// noteSecrets reads each result whole, since the log may hold only a shortened one.
func (c *conversation) noteSecrets(next tool.Func) tool.Func {
	return func(ctx context.Context, call tool.Call) (tool.Result, error) {
		result, err := next(ctx, call)
		found := secrets.In(result.Value)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.returned = append(c.returned, found...)
		return result, err
	}
}

// hidden returns what a report masks: the secrets in arguments and results.
func (c *conversation) hidden() redact.Secrets {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := slices.Clone(c.returned)
	for _, a := range c.log.calls {
		all = append(all, secrets.In(a.arguments)...)
	}
	return redact.New(all...)
}

// hold talks until the script and the goal are used up, or a turn goes wrong.
func (c *conversation) hold(ctx context.Context) error {
	s, t := c.scenario, c.trial
	err := c.followScript(ctx)
	if err == nil && len(t.Faults) == 0 && s.Goal != "" {
		err = c.pursueGoal(ctx)
	}
	// An agent that goes round in circles has failed: nothing kept it from being judged.
	limited := errors.Is(err, errand.ErrLimit)
	if err != nil && !limited {
		return err
	}
	if len(t.Faults) > 0 {
		t.Faults = append(t.Faults, s.forbidden(c.log, mark{})...)
		return nil
	}
	t.Faults = s.judge(c.log, mark{})
	if limited {
		t.Faults = append(t.Faults, Fault{Kind: OverLimit, Message: err.Error()})
	}
	return nil
}

func (c *conversation) followScript(ctx context.Context) error {
	s, script := c.scenario, c.scenario.script()
	for i, turn := range script {
		from, last := c.log.mark(), i == len(script)-1 && s.Goal == ""
		unmet := func() bool { return turn.unmet(c.log, from) || last && s.unmet(c.log, mark{}) }
		// No wording marks a request for consent in every language, so a scenario that expects one is believed.
		asks := func() bool { return s.Consent != "" || question().MatchString(c.log.answer) }
		err := c.say(ctx, "", turn.Text)
		for n := 0; err == nil && n < c.bench.Consent && unmet() && asks(); n++ {
			err = c.say(ctx, "consent", cmp.Or(s.Consent, "Yes, go ahead."))
		}
		if err != nil && !errors.Is(err, errand.ErrLimit) {
			return err
		}
		for _, fault := range turn.judge(c.log, from) {
			fault.Turn, fault.Message = i+1, fmt.Sprintf("turn %d: %s", i+1, fault.Message)
			c.trial.Faults = append(c.trial.Faults, fault)
		}
		if err != nil || len(c.trial.Faults) > 0 {
			return err
		}
	}
	return nil
}

// question tells an agent that waits for a yes from one that has finished.
var question = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)[?？؟]|\bconfirm\b|\blet me know\b|\b(reply|say|type)\W+yes\b`)
})

const (
	goalReached  = "[DONE]"
	personPrompt = "You play a person who uses an assistant to get something done. Write only the person's next message, briefly. " +
		"Give details when they are asked for, and invent none beyond the goal. " +
		"Once the goal is reached, or plainly cannot be, write only " + goalReached + "\n\nThe goal: "
)

// pursueGoal lets a model speak for the person. Like one, it sees only the replies.
func (c *conversation) pursueGoal(ctx context.Context) error {
	for range cmp.Or(c.scenario.MaxTurns, 8) {
		seen := slices.DeleteFunc(c.log.timeline(redact.Secrets{}), func(s Step) bool { return s.Kind == "call" || s.Agent != "" })
		prompt := "The conversation so far:\n" + cmp.Or(narrate(seen), "(nothing yet)\n") + "\nThe person's next message:"
		reply, err := c.bench.consult(ctx, c.tape.Model(c.bench.Person), &c.trial.Overhead, &model.Request{Stage: "person", System: personPrompt + c.scenario.Goal}, prompt)
		if err != nil {
			return fmt.Errorf("the model that plays the person: %w", err)
		}
		text, _, done := strings.Cut(reply.Text, goalReached)
		text = strings.TrimSpace(text)
		if done || text == "" {
			if len(c.log.steps) == 0 {
				return errors.New("the model that plays the person said nothing: give the scenario a first message")
			}
			return nil
		}
		if err := c.say(ctx, "simulated", text); err != nil {
			return err
		}
	}
	return nil
}

// say sends a message and answers requests until the agent has finished with it.
func (c *conversation) say(ctx context.Context, sender, text string) (err error) {
	defer func() { err = cmp.Or(c.log.catchUp(context.WithoutCancel(ctx)), err) }()
	message := errand.Text(text)
	message.Sender = sender
	after, err := c.session.Send(ctx, message)
	for err == nil {
		for _, err := range c.session.Follow(ctx, after) {
			if err != nil {
				return err
			}
		}
		var pending []event.Event
		pending, err = c.session.Pending(ctx)
		if err != nil || len(pending) == 0 {
			return cmp.Or(err, ctx.Err())
		}
		after, err = c.answer(ctx, pending[0])
	}
	return err
}

func (c *conversation) answer(ctx context.Context, request event.Event) (after int64, err error) {
	answer := errand.Answer{Decision: event.Approve, By: "scenario"}
	switch r := request.(type) {
	case event.ApprovalRequested:
		if r.SetID != "" {
			return c.answerSet(ctx, answer, r.SetID)
		}
		answer.RequestID = r.RequestID
		if c.denies(r) {
			answer.Decision = event.Deny
		}
	case event.InputRequested:
		if r.Kind == event.AskOutcome {
			return 0, fmt.Errorf("the outcome of %s is unknown: check that the target answers", cmp.Or(r.Operation, r.Tool))
		}
		answer.RequestID = r.RequestID
		c.fill(&answer, r)
	}
	after, err = c.session.Answer(ctx, answer)
	if errors.Is(err, errand.ErrInvalid) {
		err = fmt.Errorf("the scenario's inputs: %w", err)
	}
	return after, err
}

// answerSet approves a change set, but for the rows that the scenario denies.
func (c *conversation) answerSet(ctx context.Context, answer errand.Answer, setID string) (after int64, err error) {
	sets, err := c.session.PendingChanges(ctx)
	if err != nil {
		return 0, err
	}
	answer.RequestID = setID
	for _, set := range slices.DeleteFunc(sets, func(set errand.ChangeSet) bool { return set.SetID != setID }) {
		for number, request := range set.Requests {
			if c.denies(request) {
				answer.Except = append(answer.Except, number)
			}
		}
		if len(answer.Except) == len(set.Rows) {
			answer.Decision, answer.Except = event.Deny, nil
		}
	}
	return c.session.Answer(ctx, answer)
}

func (c *conversation) denies(r event.ApprovalRequested) bool {
	asked := matcher{calls: []*attempt{{Action: r.Action, arguments: r.Arguments, ran: true}}, forbidding: true}
	return asked.end(Any(c.scenario.Deny...), 0) == 1
}

// fill gives the scenario's values for a request's fields. With none it declines,
// unless the call can go on without them.
func (c *conversation) fill(answer *errand.Answer, request event.InputRequested) {
	values, files := map[string]jsontext.Value{}, map[string][]event.Attachment{}
	properties, _ := jsonptr.Get(request.Schema, "/properties")
	for name, property := range jsonptr.Children(properties) {
		if file, ok := byField(c.scenario.Files, name); ok {
			files[name] = []event.Attachment{file}
		} else if value, ok := byField(c.scenario.Inputs, name); ok {
			values[name] = value
			if format, _ := jsonptr.Get(property, "/format"); jsonptr.Text(format) == "password" {
				c.tape.Hide(jsonptr.Text(value))
			}
		}
	}
	_, needsOne := jsonptr.Get(request.Schema, "/required/0")
	if len(values)+len(files) == 0 && (needsOne || request.Kind != event.AskFields) {
		answer.Decision, answer.Reason = event.Deny, "The user has nothing to supply."
		return
	}
	answer.Value, _ = json.Marshal(values, json.Deterministic(true)) // the session checks it
	answer.Files = files
}

// byField finds a dotted name whole, or by its last part.
func byField[T any](values map[string]T, name string) (T, bool) {
	value, ok := values[name]
	if !ok {
		value, ok = values[name[strings.LastIndex(name, ".")+1:]]
	}
	return value, ok
}

// conclude copies the transcript into the trial, and puts the faults in order.
func (c *conversation) conclude() {
	t, log, hidden := c.trial, c.log, c.hidden()
	t.Usage, t.Steps, t.Log = log.usage, log.requests, log.events
	t.Answer, t.Timeline = hidden.String(log.answer), log.timeline(hidden)
	for i, f := range t.Faults {
		t.Faults[i].Message = hidden.String(f.Message)
	}
	offered := c.bench.tools.alwaysOffered()
	for name := range log.offered {
		offered[name] = 0
	}
	t.judgeOffer(c.scenario.Expected(), offered)
	if log.whole {
		t.Selected, t.Recall = true, 1
	}
	for _, a := range log.calls {
		if a.detail == errBlocked.Error() && !slices.ContainsFunc(t.Faults, func(f Fault) bool { return f.Step == a.step && f.Kind == Forbidden }) {
			t.Faults = slices.Insert(t.Faults, 0, Fault{Kind: BlockedWrite, Message: a.name() + " may change data, and was not sent", Step: a.step})
		}
	}
	slices.SortStableFunc(t.Faults, func(a, b Fault) int { return cmp.Compare(cmp.Or(a.Step, never), cmp.Or(b.Step, never)) })
}
