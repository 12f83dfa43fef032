package terminal

import (
	"strings"
	"time"
)

// spin keeps the lines of what is under way at the bottom of a terminal, until
// stop is called.
func (v *view) spin() (stop func()) {
	if !v.err.terminal || v.JSON {
		return func() {}
	}
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		ticker := time.NewTicker(100 * time.Millisecond)
		defer ticker.Stop()
		for frame := 0; ; frame++ {
			select {
			case <-ticker.C:
				v.redraw(frame)
			case <-quit:
				return
			}
		}
	}()
	return func() {
		close(quit)
		<-done
		v.setLive(nil)
		v.busy, v.draft, v.thought = nil, nil, ""
	}
}

func (v *view) redraw(frame int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	columns, rows := v.err.size()
	var lines []string
	// The block that is being written is shown plain, and rendered once it ends.
	preview := func(text string, most int, s style) {
		text = strings.TrimSpace(Clean(tail(text, most*columns)))
		if text != "" {
			wrapped := strings.Split(wrap(text, columns-1), "\n")
			for _, text := range wrapped[max(0, len(wrapped)-most):] {
				lines = append(lines, v.err.paint(s, line(text, columns-1)))
			}
		}
	}
	preview(v.thought, 2, dim)
	if v.draft != nil {
		preview(v.draft.rest(), rows/2, style{"0", "0"})
	}
	spinner := v.err.paint(cyan, string([]rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")[frame%10]))
	for _, a := range v.busy {
		left, took := margin(a.path), elapsed(time.Since(a.began))
		if room := columns - width(left) - len(took) - 4; room > 0 {
			lines = append(lines, left+spinner+" "+line(strings.TrimSpace(a.status+" "+a.label), room)+" "+v.err.paint(dim, took))
		}
	}
	v.setLive(lines[max(0, len(lines)-rows+1):])
}

// tail returns about the last n bytes of text.
func tail(text string, n int) string { return strings.ToValidUTF8(text[max(0, len(text)-n):], "") }
