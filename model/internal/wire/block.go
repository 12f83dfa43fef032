package wire

import (
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/model"
)

// PlaceholderSignature is what Google documents for a call that Gemini did not sign.
const PlaceholderSignature = "skip_thought_signature_validator"

// BlockKind says what a block of a reply is.
type BlockKind string

// The kinds of block.
const (
	TextBlock BlockKind = "text"
	CallBlock BlockKind = "call"
	RawBlock  BlockKind = "raw"
)

// Block is one part of a reply. Providers want signed parts back unchanged and
// in their place among the others, so a message's opaque data is its blocks.
// Text and calls are stored only as places: an interceptor may rewrite them.
type Block struct {
	Kind BlockKind `json:"kind"`
	// Length is that of a text block, in bytes.
	Length int `json:"length,omitzero"`
	// Tag is what the provider put on a text or a call, such as a signature.
	Tag string `json:"tag,omitzero"`
	// Raw is the whole of a raw block. One that is left empty is dropped.
	Raw jsontext.Value `json:"raw,omitzero"`

	// Text and Call are filled in by [Draft.Blocks].
	Text string      `json:"-"`
	Call *model.Call `json:"-"`
}

// maxBlocks bounds the parts of a reply, since empty ones never reach [MaxReply].
const maxBlocks = 20_000

// NewBlock begins a block. Text is added to the last one, if that is text.
func (o *Output) NewBlock(kind BlockKind) *Block {
	o.Grew(1) // even an empty one is progress
	if len(o.blocks) == maxBlocks {
		o.Failure = Fail(model.KindInvalid, "the reply has more than %d tool calls and other parts", maxBlocks)
	}
	o.blocks = append(o.blocks, &Block{Kind: kind})
	return o.blocks[len(o.blocks)-1]
}

// KeepBlocks makes the blocks the reply's opaque data, unless they are what
// [Draft.Blocks] would assume without it.
func (o *Output) KeepBlocks(format string) {
	blocks := slices.DeleteFunc(o.blocks, func(b *Block) bool {
		return b.Kind == RawBlock && b.Raw == nil || b.Kind == TextBlock && b.Length == 0 && b.Tag == ""
	})
	for i, b := range blocks {
		if b.Kind == RawBlock || b.Tag != "" || b.Kind == TextBlock && i > 0 {
			o.Keep(format, blocks)
			return
		}
	}
}

// Blocks lays an assistant's text and calls over the blocks that were kept in
// the given format. With none, the text comes first and then the calls.
// The result is valid until the next call.
func (d *Draft) Blocks(m *model.Message, format string) []Block {
	blocks := d.blocks[:0]
	if m.Opaque.Provider == format {
		blocks = keptBlocks(m.Opaque.Data)
	}
	isText := func(b Block) bool { return b.Kind == TextBlock }
	if m.Text != "" && !slices.ContainsFunc(blocks, isText) {
		at := slices.IndexFunc(blocks, func(b Block) bool { return b.Kind == CallBlock })
		if at < 0 {
			at = len(blocks)
		}
		blocks = slices.Insert(blocks, at, Block{Kind: TextBlock})
	}
	if !splitText(blocks, m.Text) {
		for i := range blocks {
			blocks[i].Text = ""
		}
		if at := slices.IndexFunc(blocks, isText); at >= 0 {
			blocks[at].Text = m.Text
		}
	}

	calls := m.Calls
	for i := range blocks {
		if blocks[i].Kind == CallBlock && len(calls) > 0 {
			blocks[i].Call, calls = &calls[0], calls[1:]
		}
	}
	for i := range calls {
		blocks = append(blocks, Block{Kind: CallBlock, Call: &calls[i]})
	}
	d.blocks = slices.DeleteFunc(blocks, func(b Block) bool { return b.Kind == CallBlock && b.Call == nil })
	return d.blocks
}

func keptBlocks(data jsontext.Value) (blocks []Block) {
	if !Unmarshal(data, &blocks) {
		return nil
	}
	return blocks
}

// splitText shares text out among the blocks, and says whether it still fits them.
func splitText(blocks []Block, text string) bool {
	for i := range blocks {
		n := blocks[i].Length
		if n < 0 || n > len(text) || n < len(text) && !utf8.RuneStart(text[n]) {
			return false
		}
		blocks[i].Text, text = text[:n], text[n:]
	}
	return text == ""
}
