package server

import (
	"context"
	"errors"
	"net/http"
	"net/url"
)

// A Provider knows people by their bearer tokens. Package oidc has one for OpenID Connect.
type Provider interface {
	// Verify names the holder of a token. An error gives a 401, and its text is only
	// logged. One that matches [ErrProviderDown] gives a 503.
	Verify(ctx context.Context, token string) (Caller, error)
	// Login returns how the console signs people in, or nil if it cannot.
	Login() Login
}

// ErrProviderDown says that a token could not be checked, so it may well be good.
var ErrProviderDown = errors.New("the identity provider cannot be reached")

// A Login is OAuth's authorization code flow with PKCE, on behalf of a browser. The
// browser keeps all state, so each step may reach another node. Errors that match
// [errand.ErrInvalid] are shown to the person.
type Login interface {
	// Start returns where to send a person, who comes back to redirect with a code.
	Start(ctx context.Context, redirect string) (Departure, error)
	// Exchange trades a code or a refresh token for tokens.
	Exchange(ctx context.Context, grant Grant) (Tokens, error)
	// End revokes what it can. It returns the provider's page for signing out, which
	// leads back to redirect, or "" if there is none.
	End(ctx context.Context, held Tokens, redirect string) (page string, err error)
}

// A Departure is the start of a sign-in. The browser keeps State to recognise its
// return, and Verifier to redeem the code.
type Departure struct {
	URL      string `json:"url"`
	State    string `json:"state"`
	Verifier string `json:"verifier"`
}

// A Grant is either a Code with its Verifier and RedirectURI, or a RefreshToken.
type Grant struct {
	Code         string `json:"code"`
	Verifier     string `json:"verifier"`
	RedirectURI  string `json:"redirect_uri"`
	RefreshToken string `json:"refresh_token"`
}

// Tokens are what a browser holds while a person is signed in.
type Tokens struct {
	// Token is the bearer token for this server. It lasts for ExpiresIn seconds.
	Token        string `json:"token"`
	ExpiresIn    int64  `json:"expires_in"`
	RefreshToken string `json:"refresh_token,omitzero"`
	// IDToken tells the provider who is signing out.
	IDToken string `json:"id_token,omitzero"`
}

// mountLogin adds the routes of the console's sign-in, which need no token. They
// pass through the server, so the provider need not allow cross-origin requests.
func (s *Server) mountLogin() {
	var login Login
	if s.config.Provider != nil {
		login = s.config.Provider.Login()
	}
	s.Mount("GET /v1/login", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = reply(w, http.StatusOK, map[string]bool{"provider": login != nil}) // it always encodes
	}))
	for pattern, step := range map[string]func(Login, *http.Request) (any, error){
		"POST /v1/login/start": startLogin,
		"POST /v1/login/token": exchangeGrant,
		"POST /v1/login/end":   endLogin,
	} {
		s.Mount(pattern, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if login == nil {
				s.fail(w, r, refuse(http.StatusNotFound, "this server signs nobody in: set auth.client-id"))
				return
			}
			result, err := step(login, r)
			if err == nil {
				err = reply(w, http.StatusOK, result)
			}
			if err != nil {
				s.fail(w, r, err)
			}
		}))
	}
}

func startLogin(login Login, r *http.Request) (any, error) {
	var body struct {
		RedirectURI string `json:"redirect_uri"`
	}
	if err := decode(r, &body); err != nil {
		return nil, err
	}
	if err := checkRedirect(body.RedirectURI); err != nil {
		return nil, err
	}
	return login.Start(r.Context(), body.RedirectURI)
}

func exchangeGrant(login Login, r *http.Request) (any, error) {
	var grant Grant
	if err := decode(r, &grant); err != nil {
		return nil, err
	}
	if grant.RefreshToken == "" && (grant.Code == "" || grant.Verifier == "") {
		return nil, refuse(http.StatusBadRequest, `give a "code" with its "verifier" and "redirect_uri", or a "refresh_token"`)
	}
	return login.Exchange(r.Context(), grant)
}

func endLogin(login Login, r *http.Request) (any, error) {
	var body struct {
		RefreshToken string `json:"refresh_token"`
		IDToken      string `json:"id_token"`
		RedirectURI  string `json:"redirect_uri"`
	}
	if err := decode(r, &body); err != nil {
		return nil, err
	}
	if err := checkRedirect(body.RedirectURI); err != nil {
		return nil, err
	}
	page, err := login.End(r.Context(), Tokens{RefreshToken: body.RefreshToken, IDToken: body.IDToken}, body.RedirectURI)
	return map[string]string{"url": page}, err
}

// checkRedirect checks only the form. The provider knows which addresses are the console's.
func checkRedirect(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return refuse(http.StatusBadRequest, `"redirect_uri" must be the console's address, such as https://agents.example.com/`)
	}
	return nil
}
