package oauth

import (
	"context"
	"crypto/rand"
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"strings"
)

const (
	startPath    = "/oauth/start"
	callbackPath = "/oauth/callback"
	cookieName   = "errand_sign_in"
)

func (k *Keyring) address(path string) string { return strings.TrimRight(k.URL, "/") + path }

// Begin returns the address of the provider's page, and marks the browser that w
// answers as the owner's. Call it only for a request that is the owner's own.
func (a *Account) Begin(ctx context.Context, w http.ResponseWriter) (string, error) {
	if a.keyring.URL == "" {
		return "", errors.New("the server does not know its own address: set public-url (Keyring.URL)")
	}
	callback, err := url.Parse(a.keyring.address(callbackPath))
	if err != nil {
		return "", err
	}
	proof := rand.Text()
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: proof, Path: callback.Path, MaxAge: int(attemptTime.Seconds()),
		HttpOnly: true, Secure: callback.Scheme == "https", SameSite: http.SameSiteLaxMode,
	})
	return a.begin(ctx, callback.String(), proof)
}

// Handler serves GET /oauth/start, which links lead to, and GET /oauth/callback.
// Neither needs a token. Once a person has signed in, it calls resume for each
// session that asked for that, with the [tool.SignIn.Service]. Package server mounts it.
func (k *Keyring) Handler(resume func(ctx context.Context, session, service string)) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+startPath, k.start)
	mux.HandleFunc("GET "+callbackPath, func(w http.ResponseWriter, r *http.Request) {
		var proof string
		if cookie, err := r.Cookie(cookieName); err == nil {
			proof = cookie.Value
		}
		ctx := context.WithoutCancel(r.Context()) // the provider's code works only once
		o, err := k.finish(ctx, r.URL.Query(), proof)
		p := page{Service: o.service, Owner: o.key.Owner, Code: o.code, Error: err}
		for _, session := range o.waiting {
			resume(ctx, session, o.key.Name)
			p.Back = k.address("/#/s/" + url.PathEscape(session))
		}
		p.write(w)
	})
	return mux
}

func (k *Keyring) start(w http.ResponseWriter, r *http.Request) {
	key, _, err := k.readTicket(r.URL.Query().Get("ticket"))
	var provider string
	if err == nil {
		provider, err = (&Account{keyring: k, key: key}).begin(r.Context(), k.address(callbackPath), "")
	}
	if err != nil {
		page{Error: err}.write(w)
		return
	}
	w.Header().Set("Referrer-Policy", "no-referrer")
	http.Redirect(w, r, provider, http.StatusFound)
}

// page is what a person sees at the end.
type page struct {
	Service, Owner string
	Code, Back     string
	Error          error
}

const pageTemplate = `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark"><title>errand</title>
<style>body{font:1rem/1.5 system-ui;max-width:32rem;margin:15vh auto;padding:1rem}code{font-size:2rem;letter-spacing:.1em;user-select:all}</style><main>
{{if .Error}}<h1>You are not signed in</h1><p>Nothing was linked: {{.Error}}.</p>
{{else if .Code}}<h1>One more step</h1><p>Give this code as your answer in the conversation that asked you to sign in:</p>
<p><code id="code">{{.Code}}</code></p>
<p>It lets {{or .Owner "whoever runs this errand"}} use your account at {{.Service}}.
<strong>If somebody else sent you the link, close this page and give the code to nobody.</strong></p>
{{else}}<h1>You are signed in</h1><p>errand can now use your account at {{.Service}}. You can close this page.</p>
{{with .Back}}<p><a href="{{.}}">Back to the conversation</a></p>{{end}}{{end}}</main></html>`

func (p page) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cache-Control", "no-store")
	if p.Error != nil {
		w.WriteHeader(http.StatusBadRequest)
	}
	_ = template.Must(template.New("").Parse(pageTemplate)).Execute(w, p) // the browser may have gone
}
