package mcp

import (
	"encoding/base64"
	"net/url"
	"os"
	"strings"

	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/redact"
)

// credentials masks what an endpoint's settings hold that a model must not see.
type credentials struct {
	// secrets are masked everywhere.
	secrets redact.Secrets
	// suspects add whatever looks random. That may as well be an id, so it is masked
	// in errors and in the address that is shown, but not in good results.
	suspects redact.Secrets
}

var (
	// secretName goes by the end of a name, since masking a setting such as
	// TOKEN_LIMIT or AUTH_URL would garble results.
	secretName = lazy.Regexp(`(?i)(key|token|secret|password|passwd|passphrase|pwd|credentials?|authorization|cookie|signature|(^|[^a-z])(pass|pw|pat|sig|jwt|bearer))$`)

	// userInfo is in a URL, or at the start of a DSN as in ada:pw@tcp(db)/shop and ada/pw@db:1521.
	userInfo = lazy.Regexp(`://([^\s:/@]*):(\S+)@|^(\w+):([^\s/]\S*)@(?:\w*\(|[\w.:-]*/)|(?:^|thin:)(\w+)/([^\s/]+)@[\w./-]+:\d`)
	// keyAsUser is a URL whose user name is the whole credential.
	keyAsUser = lazy.Regexp(`://([^\s:/@]{16,})@`)
	// pairs are in a query, a connection string, a flag, a header or JSON.
	pairName  = lazy.Regexp(`([\w-]+)["']?\s*[=:]\s*`)
	pairValue = lazy.Regexp(`^(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|\{([^}]*)\}|([^;]*))`)
	// A random word is long, and has a digit between letters.
	longWord  = lazy.Regexp(`[\w+=-]{20,}`)
	mixedWord = lazy.Regexp(`[a-zA-Z]\d+[a-zA-Z]`)
)

// credentialsOf reads a resolved endpoint, and the variables that went into it.
func credentialsOf(e Endpoint, variables map[string]string) credentials {
	var f credentialFinder
	f.look("", e.URL)
	for i, arg := range e.Args {
		flag := ""
		if i > 0 && strings.HasPrefix(e.Args[i-1], "-") && !strings.HasPrefix(arg, "--") && !strings.Contains(e.Args[i-1], "=") {
			flag = e.Args[i-1]
		}
		f.look(flag, arg)
	}
	for _, settings := range []map[string]string{variables, e.Env, e.Headers} {
		for name, value := range settings {
			f.look(name, value)
		}
	}
	if e.OAuth != nil {
		f.add(e.OAuth.ClientSecret)
	}
	for _, name := range inherited {
		if e.Command != "" && strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			f.look(name, os.Getenv(name))
		}
	}
	secrets := redact.New(f.secrets...)
	return credentials{secrets: secrets, suspects: secrets.With(f.suspects...)}
}

// credentialFinder collects the credentials in settings.
type credentialFinder struct{ secrets, suspects []string }

// look finds the credentials in one setting: all of it, or parts.
func (f *credentialFinder) look(name, value string) {
	f.suspects = append(f.suspects, randomWords(value)...)
	f.named(name, value)
	for _, match := range userInfo().FindAllStringSubmatch(value, -1) {
		user, password := match[1]+match[3]+match[5], match[2]+match[4]+match[6]
		first, _, _ := strings.Cut(password, "@") // a later @ may be in the query
		f.add(password, first)
		if plain, err := url.PathUnescape(user + ":" + password); err == nil {
			f.secrets = append(f.secrets, plain)
		}
	}
	for _, match := range keyAsUser().FindAllStringSubmatch(value, -1) {
		f.add(randomWords(match[1])...)
	}
	for _, at := range pairName().FindAllStringSubmatchIndex(value, -1) {
		match := pairValue().FindStringSubmatch(value[at[1]:])
		// Which of these characters ends a bare value depends on the format.
		inQuery, _, _ := strings.Cut(match[4], "&")
		inList, _, _ := strings.Cut(match[4], " ")
		if isScheme(inList) {
			inList = ""
		}
		for _, text := range []string{match[1], match[2], match[3], match[4], inQuery, inList} {
			f.named(value[at[2]:at[3]], text)
		}
	}
}

// named takes a value if its name or its first word says that it is a credential.
func (f *credentialFinder) named(name, value string) {
	scheme, rest, _ := strings.Cut(value, " ")
	isSwitch := strings.EqualFold(value, "true") || strings.EqualFold(value, "false")
	switch {
	case isScheme(scheme) && (redact.SoundsSecret(name) || strings.EqualFold(scheme, "Bearer")):
		f.add(rest)
		if pair, err := base64.StdEncoding.DecodeString(rest); err == nil && strings.EqualFold(scheme, "Basic") {
			_, password, _ := strings.Cut(string(pair), ":")
			f.add(password)
		}
	case isSwitch || name == "PWD":
	case secretName().MatchString(name):
		f.add(value)
		f.add(randomWords(value)...) // such as one cookie of several
	case redact.SoundsSecret(name) && !strings.Contains(value, "://") && !strings.HasSuffix(strings.ToLower(name), "id"):
		f.add(randomWords(value)...)
	}
}

func (f *credentialFinder) add(values ...string) {
	for _, value := range values {
		plain, _ := url.PathUnescape(value) // empty if it was not escaped after all
		f.secrets = append(f.secrets, value, plain)
	}
}

func isScheme(word string) bool {
	return strings.EqualFold(word, "Bearer") || strings.EqualFold(word, "Basic") || strings.EqualFold(word, "Token")
}

func randomWords(text string) (words []string) {
	for _, word := range longWord().FindAllString(text, -1) {
		if _, value, _ := strings.Cut(word, "="); strings.Trim(value, "=") != "" {
			words = append(words, randomWords(value)...)
		} else if mixedWord().MatchString(word) {
			words = append(words, word)
		}
	}
	return words
}
