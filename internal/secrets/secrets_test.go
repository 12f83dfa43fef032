package secrets_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"html"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/internal/secrets"
	"github.com/errand/errand/store"
)

const call, otherCall = "call_aaaaaaaaaaaaaaaa", "call_bbbbbbbbbbbbbbbb"

func create(t testing.TB, st store.Full) store.Full {
	t.Helper()
	if _, err := st.Append(t.Context(), store.Commit{Session: "s", Events: []event.Event{event.Status{Text: "hi"}}}); err != nil {
		t.Fatal(err)
	}
	return st
}

func give(t testing.TB, v *secrets.Vault, field, secret string) jsontext.Value {
	t.Helper()
	ref := v.Hide("s", call, field, jsonptr.Quote(secret))
	if err := v.Remember(t.Context(), "s"); err != nil {
		t.Error(err)
	}
	return ref
}

func masker(t testing.TB, v *secrets.Vault) redact.Secrets {
	t.Helper()
	m, err := v.Masker(t.Context(), "s")
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnlyItsOwnerInItsProcessGetsASecretBack(t *testing.T) {
	st := create(t, new(store.Memory))
	v := secrets.New(st)
	ref := give(t, v, "password", "hunter22")
	equal(t, secrets.IsRef(ref), true)
	equal(t, secrets.IsRef(jsonptr.Quote("x"+string(ref))), false)
	equal(t, string(v.Reveal("s", call, ref)), `"hunter22"`)
	equal(t, string(v.Reveal("s", otherCall, ref)), string(ref))
	equal(t, v.Lost("s", call, ref), false)
	equal(t, secrets.New(st).Lost("s", call, ref), true)
	v.Forget("s")
	equal(t, v.Lost("s", call, ref), true)
	equal(t, masker(t, v).String("hunter22"), redact.Mask)
}

func TestALaterProcessMasksASecretInAnySpelling(t *testing.T) {
	for _, secret := range []string{"1234", "hunter22", `p a+s/"s\&é😀%41`, "correct horse battery staple"} {
		st := create(t, new(store.Memory))
		first := secrets.New(st)
		give(t, first, "password", secret)
		inJSON := func(text string) string { quoted := jsonptr.Quote(text); return string(quoted[1 : len(quoted)-1]) }
		for _, spelt := range []string{
			secret, inJSON(secret), inJSON(inJSON(secret)), url.QueryEscape(secret), url.PathEscape(secret), html.EscapeString(secret),
			strings.ReplaceAll(inJSON(secret), "😀", `\ud83d\ude00`), base64.StdEncoding.EncodeToString([]byte(secret)),
		} {
			for _, v := range []*secrets.Vault{first, secrets.New(st)} {
				got := masker(t, v).JSON(jsonptr.Quote("it is\n" + spelt + ", id 41234"))
				equal(t, jsonptr.Text(got), "it is\n[redacted], id 41234")
			}
		}
		stored, _, _ := st.Value(t.Context(), store.Key{Session: "s", Name: "secrets"})
		equal(t, len(stored) > 0 && !strings.Contains(string(stored), inJSON(secret)), true)
	}
}

func TestALongSecretIsFoundInsideAWord(t *testing.T) {
	st := create(t, new(store.Memory))
	give(t, secrets.New(st), "token", "xK9mP2vL8qR4")
	equal(t, masker(t, secrets.New(st)).String("botxK9mP2vL8qR4x"), "bot[redacted]x")
}

func TestValuesUnderASecretFieldsNameAreMasked(t *testing.T) {
	st := create(t, new(store.Memory))
	v := secrets.New(st)
	for _, field := range []string{"body.cvv", "body.card.number", "body.value", "pins.0"} {
		give(t, v, field, "123")
	}
	const result = `{"a":{"CVV":%s},"card":{"number":%[1]s},"pins":%[1]s,"number":7,"value":7,"errors":{"cvv":["too short"]}}`
	got := masker(t, secrets.New(st)).JSON(fmt.Appendf(nil, result, "123"))
	equal(t, string(got), fmt.Sprintf(result, `"[redacted]"`))
}

func TestASessionMadeAgainInheritsNothing(t *testing.T) {
	st := create(t, new(store.Memory))
	v := secrets.New(st)
	give(t, v, "pin", "first-secret")
	if err := st.Delete(t.Context(), "s"); err != nil { // as another node would, unknown to v
		t.Fatal(err)
	}
	create(t, st)
	give(t, v, "password", "second-secret")
	for _, v := range []*secrets.Vault{v, secrets.New(st)} {
		equal(t, masker(t, v).String(`{"pin":"first-secret","b":"second-secret"}`), `{"pin":"first-secret","b":"[redacted]"}`)
	}
}

func TestSecretsGivenAtOnceOnSeveralNodesAreAllRemembered(t *testing.T) {
	st := create(t, new(store.Memory))
	var all sync.WaitGroup
	for i := range 4 {
		all.Go(func() { give(t, secrets.New(st), "password", fmt.Sprint("secret", i)) })
	}
	all.Wait()
	equal(t, masker(t, secrets.New(st)).String("secret0 secret1 secret2 secret3 secret4"), strings.Repeat("[redacted] ", 4)+"secret4")
}

type unreadable struct{ store.Full }

var errDown = errors.New("the store is down")

func (unreadable) Value(context.Context, store.Key) ([]byte, int64, error) { return nil, 0, errDown }

func TestAStoreThatFailsIsNotTakenForAnEmptyOne(t *testing.T) {
	v := secrets.New(unreadable{new(store.Memory)})
	equal(t, v.Remember(t.Context(), "s"), nil)
	ref := v.Hide("s", call, "password", jsonptr.Quote("hunter22"))
	equal(t, errors.Is(v.Remember(t.Context(), "s"), errDown), true)
	equal(t, v.Lost("s", call, ref), true)
	_, err := v.Masker(t.Context(), "s")
	equal(t, errors.Is(err, errDown), true)
}

func TestAStoredMarkStaysReadable(t *testing.T) {
	st := create(t, new(store.Memory))
	const stored = `{"marks":[{"length":8,"salt":"bAL0Y4ds/OEMgmEeJi6GUw==","filter":3716,"digest":"qjVOVLN9WqKkBsSsVR1R7A=="},{"length":21,"salt":"axnkJ0KS1/NceheJlIls3A==","filter":246539,"digest":"LtVAtdyn2p2DaASjBysLCg=="}],"fields":[]}`
	equal(t, st.SetValue(t.Context(), store.Key{Session: "s", Name: "secrets"}, []byte(stored), 0), nil)
	equal(t, masker(t, secrets.New(st)).String("hunter22, correct horse battery"), "[redacted], [redacted]")
}

func TestAMaskedEventKeepsItsKindAndCounts(t *testing.T) {
	m := redact.New("1234", "status.updated")
	e, err := secrets.MaskEvent(m, event.Status{Text: "pin 1234", Progress: 1234})
	status, _ := e.(event.Status)
	equal(t, fmt.Sprintf("%s %v %v", status.Text, status.Progress, err), "pin [redacted] 1234 <nil>")

	equal(t, string(secrets.MaskFile(m, event.Attachment{Data: []byte("caf\xe9;1234")}).Data), "caf\xe9;[redacted]")
	const image = "\x89PNG\r\n\x1a\n 1234 "
	equal(t, string(secrets.MaskFile(m, event.Attachment{Data: []byte(image)}).Data), image)
}

func BenchmarkScanningForARememberedSecret(b *testing.B) {
	var result []byte
	for i := 0; len(result) < 1<<20; i++ {
		result = fmt.Appendf(result, `{"id":%d,"name":"customer %x","note":"a line\nand another"},`, 10_000_000+i, i*7919)
	}
	result = fmt.Appendf(nil, "[%s0]", result)
	for _, secret := range []string{"hunter22", "correct horse battery staple"} {
		st := create(b, new(store.Memory))
		give(b, secrets.New(st), "password", secret)
		b.Run(secret, func(b *testing.B) {
			for b.Loop() {
				masker(b, secrets.New(st)).JSON(result)
			}
		})
	}
}
