package secrets

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/store"
)

// maxMarks bounds a session's secrets, since each costs a pass over every result.
const maxMarks = 1000

// record is what the store keeps of a session's secrets. It only ever grows.
type record struct {
	Marks []mark `json:"marks"`
	// Fields are the names under which secrets were given.
	Fields []string `json:"fields"`
}

func recordKey(session string) store.Key { return store.Key{Session: session, Name: "secrets"} }

func (v *Vault) load(ctx context.Context, session string) (r record, version int64, err error) {
	data, version, err := v.values.Value(ctx, recordKey(session))
	if err == nil && version != 0 {
		err = json.Unmarshal(data, &r)
	}
	if err != nil {
		return r, 0, fmt.Errorf("read the marks of the session's secrets: %w", err)
	}
	return r, version, nil
}

// Remember stores marks for the secrets that Hide has been given. Call it before
// their references are committed, and refuse the answer if it fails. With no new
// secret it does nothing.
func (v *Vault) Remember(ctx context.Context, session string) error {
	v.mu.Lock()
	h := v.sessions[session]
	var secrets []*given
	if h != nil {
		secrets = slices.Clone(h.unmarked)
	}
	v.mu.Unlock()
	if len(secrets) == 0 {
		return nil
	}

	texts, err := v.mark(ctx, session, secrets)
	for errors.Is(err, store.ErrConflict) { // another answer came first
		texts, err = v.mark(ctx, session, secrets)
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	maps.Copy(h.byDigest, texts)
	h.unmarked = slices.DeleteFunc(h.unmarked, func(g *given) bool { return slices.Contains(secrets, g) })
	if err != nil {
		for _, secret := range secrets {
			delete(h.byRef, secret.ref) // what could not be masked later is never sent
		}
	}
	return err
}

// mark adds secrets to the session's record, and returns their texts by digest.
func (v *Vault) mark(ctx context.Context, session string, secrets []*given) (map[string]string, error) {
	r, version, err := v.load(ctx, session)
	if err != nil {
		return nil, err
	}
	texts := map[string]string{}
	for _, secret := range secrets {
		if name := tellingName(secret.field); name != "" && !slices.Contains(r.Fields, name) {
			r.Fields = append(r.Fields, name)
		}
		for _, text := range textsIn(secret.value) {
			i := slices.IndexFunc(r.Marks, func(m mark) bool { return m.is(text) })
			if i < 0 {
				i, r.Marks = len(r.Marks), append(r.Marks, newMark(text))
			}
			texts[string(r.Marks[i].Digest)] = text
		}
	}
	if len(r.Marks) > maxMarks {
		return nil, fmt.Errorf("a session takes at most %d different secrets; start a new one", maxMarks)
	}
	data, err := json.Marshal(r)
	if err == nil {
		err = v.values.SetValue(ctx, recordKey(session), data, version)
	}
	if err != nil {
		return nil, fmt.Errorf("store the marks of the session's secrets: %w", err)
	}
	return texts, nil
}

// textsIn returns the strings and numbers in a secret that are long enough to mask.
func textsIn(value jsontext.Value) (texts []string) {
	if kind := value.Kind(); kind == '"' || kind == '0' {
		if text := strings.TrimSpace(jsonptr.Text(value)); len(text) >= redact.Shortest {
			return []string{text}
		}
	}
	for _, child := range jsonptr.Children(value) {
		texts = append(texts, textsIn(child)...)
	}
	return texts
}

// everydayNames also name much that is no secret.
var everydayNames = []string{"answer", "body", "code", "content", "data", "id", "input", "key", "name", "new", "number", "old", "text", "value"}

// tellingName returns the end of a field's dotted path that says "secret"
// wherever it occurs: "password", but "card.number". It is empty if none does.
func tellingName(field string) string {
	isIndex := func(key string) bool { return strings.Trim(key, "0123456789*") == "" }
	keys := slices.DeleteFunc(strings.Split(field, "."), isIndex)
	for i, key := range slices.Backward(keys) {
		if !slices.Contains(everydayNames, strings.ToLower(key)) {
			return strings.Join(keys[i:], ".")
		}
	}
	return ""
}

// Masker returns what masks the session's secrets, whichever process was given
// them, and any value under the name of their fields. It costs one small read.
// If it fails, a result cannot be checked and must not be kept.
func (v *Vault) Masker(ctx context.Context, session string) (redact.Secrets, error) {
	r, _, err := v.load(ctx, session)
	if err != nil {
		return redact.Secrets{}, err
	}
	var known []string
	var unknown []mark
	v.mu.Lock()
	h := v.sessions[session]
	for _, m := range r.Marks {
		if h != nil && h.byDigest[string(m.Digest)] != "" {
			known = append(known, h.byDigest[string(m.Digest)])
		} else {
			unknown = append(unknown, m)
		}
	}
	v.mu.Unlock()

	masker := redact.New(known...).WithFields(r.Fields...)
	if len(unknown) > 0 {
		masker = masker.WithFinder(newFinder(unknown).find)
	}
	return masker, nil
}
