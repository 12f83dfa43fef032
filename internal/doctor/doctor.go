// Package doctor tries the parts of a setup, and says how to mend those that fail.
// It changes nothing.
package doctor

import (
	"context"
	"log/slog"
	"slices"
	"sync"
)

// Status is the outcome of one check.
type Status string

// The statuses. Only a fault stops errand from working.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Fault   Status = "fault"
)

// Finding is one line of a report.
type Finding struct {
	// Part is settings, document, credentials, mcp, model or store.
	Part    string `json:"part"`
	Name    string `json:"name"`
	Status  Status `json:"status"`
	Message string `json:"message"`
	// Mend is set unless Status is OK.
	Mend string `json:"mend,omitzero"`
	// Blocking says that some tools could not be loaded, so nothing can be checked against them.
	Blocking bool `json:"-"`
}

// Subject is what findings are about.
type Subject struct{ Part, Name string }

// Fine returns the finding that all is well.
func (s Subject) Fine(message string) Finding {
	return Finding{Part: s.Part, Name: s.Name, Status: OK, Message: message}
}

// Doubt returns a warning.
func (s Subject) Doubt(message, mend string) Finding {
	return Finding{Part: s.Part, Name: s.Name, Status: Warning, Message: message, Mend: mend}
}

// Fails returns a fault.
func (s Subject) Fails(err error, mend string) Finding {
	return Finding{Part: s.Part, Name: s.Name, Status: Fault, Message: err.Error(), Mend: mend}
}

// Blocks returns a fault that keeps tools from loading.
func (s Subject) Blocks(err error, mend string) Finding {
	f := s.Fails(err, mend)
	f.Blocking = true
	return f
}

// Faults counts the findings that are faults.
func Faults(findings []Finding) (n int) {
	for _, f := range findings {
		if f.Status == Fault {
			n++
		}
	}
	return n
}

// Together runs checks at once, so that slow ones do not add up. Their findings are in order.
func Together(checks ...func() []Finding) []Finding {
	findings := make([][]Finding, len(checks))
	var all sync.WaitGroup
	for i, check := range checks {
		all.Go(func() { findings[i] = check() })
	}
	all.Wait()
	return slices.Concat(findings...)
}

// Warnings is a [slog.Handler] that keeps the warnings that it is given.
type Warnings struct {
	mu    sync.Mutex
	texts []string
}

// Enabled takes warnings and errors.
func (*Warnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

// WithAttrs returns w, since a finding has its own subject.
func (w *Warnings) WithAttrs([]slog.Attr) slog.Handler { return w }

// WithGroup returns w.
func (w *Warnings) WithGroup(string) slog.Handler { return w }

// Handle keeps a record's text.
func (w *Warnings) Handle(_ context.Context, r slog.Record) error {
	text := r.Message
	for attr := range r.Attrs {
		text += " " + attr.String()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.texts = append(w.texts, text)
	return nil
}

// About returns a finding for each warning so far.
func (w *Warnings) About(s Subject, mend string) (findings []Finding) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, text := range w.texts {
		findings = append(findings, s.Doubt(text, mend))
	}
	return findings
}
