package wire

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/redact"
)

// show gives the request's hook the body that is about to be sent. A credential can
// get into a body only by the extra settings or by an edit, so only then is it masked.
func (c *call) show(written, edited [][]byte) {
	if c.req.Sent == nil {
		return
	}
	if len(c.Config.Extra) == 0 && c.req.EditBody == nil {
		c.req.Sent(edited...)
		return
	}
	extra, _ := Marshal(c.Config.Extra) // the body holds it, so it can be encoded
	body, secrets := bytes.Join(edited, nil), c.secrets.With(credentialsIn(extra, nil)...)
	if c.req.EditBody != nil {
		secrets = secrets.With(credentialsIn(body, bytes.Join(written, nil))...)
	}
	c.req.Sent(secrets.Bytes(body))
}

// credentialsIn returns the texts that stand under names such as "api_key", unless
// they were there before.
func credentialsIn(body, before []byte) (found []string) {
	const shortest = 8 // a shorter text is a setting, such as "auto"
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), lenient)
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return found
		}
		kind, read := decoder.StackIndex(decoder.StackDepth())
		if token.Kind() != '"' || kind != '{' || read%2 == 0 || !redact.SoundsSecret(token.String()) || decoder.PeekKind() != '"' {
			continue
		}
		if token, err = decoder.ReadToken(); err == nil && len(token.String()) >= shortest && !bytes.Contains(before, []byte(token.String())) {
			found = append(found, token.String())
		}
	}
}
