package wire

import (
	"bytes"
	"maps"
	"net/http"
	"slices"

	"github.com/errand/errand/model"
)

// Workaround is a set of ways to change a request that a server has refused.
type Workaround uint32

const (
	// withoutOldFiles replaces all files but those of the last message by a note.
	withoutOldFiles Workaround = 1 << iota
	// documentsAsText sends the text of a PDF in its place.
	documentsAsText
	// WithoutDeferredTools puts late tools at the end of the list.
	WithoutDeferredTools
	// Constrained asks the server, where it can, for a reply that fits the tools'
	// schemas. It is not kept for later requests.
	Constrained
	// FirstWorkaround is where a protocol starts to count its own.
	FirstWorkaround
)

// Remedy pairs a refusal with its workaround.
type Remedy struct {
	Use Workaround
	// Words are in lower case, and the refusal holds one of them. With none, the
	// remedy is tried on any refusal by a server that is not the provider's own.
	Words []string
	// Unless, if set, marks a different refusal that has the same words.
	Unless string
	// Kind is that of the refusal. Empty means an invalid request.
	Kind model.Kind
	// Conversation is true if the fault may lie in the request and not in the
	// server. The workaround is then kept for that conversation alone.
	Conversation bool
	// Warning, if set, tells the operator what the workaround costs.
	Warning string
}

var oldFilesRemedy = Remedy{
	Use: withoutOldFiles, Conversation: true,
	Words: []string{"image", "audio", "video", "file", "pdf", "document", "media", "mime", "modal", "vision", "content"},
}

// plainToolsRemedy is the last resort, for gateways that do not say what they refuse.
var plainToolsRemedy = Remedy{Use: WithoutDeferredTools}

func (r Remedy) fits(f *Failure, own bool) bool {
	switch {
	case f.botch != nil, r.Unless != "" && hasAny(f.words, r.Unless):
		return false
	case r.Kind != "":
		return f.Kind == r.Kind && !own
	case len(r.Words) == 0:
		return f.Kind == model.KindInvalid && f.Status >= 400 && !own
	}
	// llama.cpp and some gateways answer 500 to what they do not support.
	return (f.Kind == model.KindInvalid || f.Status == http.StatusInternalServerError) && hasAny(f.words, r.Words...)
}

// remedy returns a changed request that may avoid a refusal, or nil. Each
// workaround is tried once, and only if it makes a difference.
func (c *call) remedy(refused *Draft, f *Failure) *Draft {
	for _, r := range slices.Concat(c.protocol.Remedies(), []Remedy{documentsRemedy, oldFilesRemedy, plainToolsRemedy}) {
		if refused.Uses(r.Use) || !r.fits(f, c.Own) {
			continue
		}
		if d := c.draft(refused.workarounds | r.Use); d.differs(refused) {
			if r.Warning != "" {
				d.warnings = append(d.warnings, r.Warning)
			}
			return d
		}
	}
	return nil
}

func (d *Draft) differs(other *Draft) bool {
	return d.Path != other.Path || !bytes.Equal(bytes.Join(d.Body, nil), bytes.Join(other.Body, nil)) || !maps.EqualFunc(d.Header, other.Header, slices.Equal)
}

// learn keeps the workarounds of a request that succeeded, so that later ones
// are not refused first.
func (c *call) learn(used Workaround) {
	c.memo.learned = used &^ Constrained
	for _, r := range c.protocol.Remedies() {
		if used&r.Use != 0 && !r.Conversation {
			c.learned.Or(uint32(r.Use))
		}
	}
}
