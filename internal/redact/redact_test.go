package redact_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/errand/errand/internal/redact"
)

func TestEverySpellingIsMasked(t *testing.T) {
	const secret = `p/a s"s&1`
	s := redact.New(secret, "ada:"+secret, "", "x")
	for _, spelt := range []string{
		secret, url.QueryEscape(secret), url.PathEscape(secret), `p%2Fa%20s%22s%261`,
		`p/a s\"s&1`, `p\/a s\"s&1`, `p/a s\"s\u00261`,
		base64.StdEncoding.EncodeToString([]byte("ada:" + secret)),
		base64.StdEncoding.EncodeToString([]byte(secret + ":")),
	} {
		text, want := "x <"+spelt+"> x", "x <"+redact.Mask+"> x"
		if got := s.String(text); got != want {
			t.Errorf("String(%q) = %q", text, got)
		}
		if got := string(s.Bytes([]byte(text))); got != want {
			t.Errorf("Bytes(%q) = %q", text, got)
		}
	}
}

func TestErrorsLoseSecretsAndKeepTheirCause(t *testing.T) {
	cause := &net.OpError{Op: "read", Err: context.Canceled}
	inner := &url.Error{Op: "Post", URL: "https://ada:hunter2@host/bot123:TEST/send?key=UNKNOWN", Err: cause}
	for _, err := range []error{inner, fmt.Errorf("sending with 123:TEST: %w", inner)} {
		clean := redact.New("123:TEST").Error(err)
		for e := clean; e != nil; e = errors.Unwrap(e) {
			for _, secret := range []string{"TEST", "UNKNOWN", "hunter2"} {
				if strings.Contains(e.Error(), secret) {
					t.Errorf("%q holds %s", e, secret)
				}
			}
		}
		if op, _ := errors.AsType[*net.OpError](clean); op != cause || !errors.Is(clean, context.Canceled) {
			t.Errorf("%q lost its cause", clean)
		}
		if !strings.Contains(clean.Error(), "https://host/bot"+redact.Mask+"/send") {
			t.Errorf("%q lost its address", clean)
		}
	}
	if err := (redact.Secrets{}).Error(cause); err != error(cause) { //nolint:errorlint // identity is the point
		t.Errorf("a clean error became %#v", err)
	}
}

func TestASecretIsFoundHoweverEachCharacterIsEscaped(t *testing.T) {
	secrets := redact.New("s3c/r+et=K3Y9")
	for _, echo := range []string{
		"s3c/r%2Bet%3DK3Y9", "s3c%2fr%2bet%3dK3Y9", "s3c%252Fr%252Bet%253DK3Y9", "s3c&#x2F;r&#43;et&#61;K3Y9",
		"s3c/r et=K3Y9", `s3c\\\/r\\u002Bet\u003dK3Y9`,
	} {
		if got := secrets.String("key " + echo + "."); got != "key [redacted]." {
			t.Errorf("%s gave %s", echo, got)
		}
	}
	const value = `{"n":120270,"pin":2027,"note":"it is 2027"}`
	if got := string(redact.New("2027").JSON([]byte(value))); got != `{"n":120270,"pin":"[redacted]","note":"it is [redacted]"}` {
		t.Errorf("got %s", got)
	}
}

func TestMaskingLeavesOtherDataAlone(t *testing.T) {
	secrets := redact.New("1234", "admin", "2027", "true", "test1234")
	for _, text := range []string{
		`{"id":41234,"ref":"41234","price":1234.5,"is_admin":true, "admin":false,"1234":null}`,
		`order 41234, INV1234, 1234.50, 0.1234, a1b2-1234-c3, 2027-01-02, 01/02/2027, test12345`,
		`is_admin administrator admin-panel badminton éadmin`,
		`cut off: {"admin":false,`,
	} {
		if got := secrets.String(text); got != text {
			t.Errorf("%s gave %s", text, got)
		}
	}
}

func TestASecretIsMaskedWhereItStandsAlone(t *testing.T) {
	secrets := redact.New("1234", "admin", "hunter22", "xK9mP2vL8qR4", "zQ7wE3rT5yU1")
	for text, want := range map[string]string{
		`{"pin":1234, "pw":"admin","in":"{\"pin\":1234}"}`: `{"pin":"#", "pw":"#","in":"{\"pin\":\"#\"}"}`,
		"{\"pin\":1234}\n[1234]\n":                         "{\"pin\":\"#\"}\n[\"#\"]\n",
		`It is 1234. 7,1234,8 u:admin@db ?p=1234& 密码是1234`: `It is #. 7,#,8 u:#@db ?p=#& 密码是#`,
		`p%3D1234 a\nadmin pw_hunter22 "admin": wrong`:     `p%3D# a\n# pw_# "#": wrong`,
		`botxK9mP2vL8qR4x`:                                 `bot#x`,
		`{"xK9mP2vL8qR4":1,"zQ7wE3rT5yU1":2}`:              `{"#":1,"# 2":2}`,
	} {
		if got := secrets.String(text); got != strings.ReplaceAll(want, "#", redact.Mask) {
			t.Errorf("%s gave %s", text, got)
		}
	}
}
