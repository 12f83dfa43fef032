package github

import (
	"context"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"

	"github.com/errand/errand/platform/internal/forge"
)

// App is a GitHub App. Its tokens last an hour, so it gets one for the owner of each
// repository when that is needed, and again before it runs out.
type App struct {
	id  string
	key *rsa.PrivateKey
}

// NewApp takes an app's id or client id, and the PEM file of one of its private keys.
func NewApp(id string, privateKey []byte) (*App, error) {
	if id = strings.TrimSpace(id); id == "" {
		return nil, errors.New("the GitHub App has no id: copy its client id from its settings")
	}
	// A variable often has a key on one line, with \n for each break.
	text := strings.ReplaceAll(strings.TrimPrefix(string(privateKey), "\ufeff"), `\n`, "\n")
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil, errors.New("the GitHub App's key is not in PEM: give the whole content of the .pem file")
	}
	key, err := x509.ParsePKCS1PrivateKey(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("the GitHub App's key is not an RSA private key as GitHub makes them: %w", err)
	}
	return &App{id: id, key: key}, nil
}

// proof signs what identifies the app. GitHub takes none that ends over ten minutes from its own time.
func (a *App) proof() (string, error) {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: a.key}, new(jose.SignerOptions).WithType("JWT"))
	if err != nil {
		return "", err
	}
	now := time.Now()
	return jwt.Signed(signer).Claims(jwt.Claims{Issuer: a.id, IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)), Expiry: jwt.NewNumericDate(now.Add(5 * time.Minute))}).Serialize()
}

// useFor is how much of a token's hour it is used for. It goes by this machine's clock alone.
const useFor = 50 * time.Minute

// installations is the [forge.Tokens] of an app.
type installations struct {
	app *App
	api forge.API

	mu      sync.Mutex
	byOwner map[string]installationToken
}

type installationToken struct {
	Token string `json:"token"`
	got   time.Time
}

func (in *installations) Account() string { return "GitHub App " + in.app.id }

func (in *installations) Token(ctx context.Context, r forge.Request, refused string) (string, error) {
	parts := strings.SplitN(r.Path, "/", 5) // every tool's begins with /repos/OWNER/NAME/
	owner, repository := strings.ToLower(parts[2]), strings.Join(parts[:4], "/")
	in.mu.Lock()
	token := in.byOwner[owner]
	in.mu.Unlock()
	if time.Since(token.got) < useFor && token.Token != refused {
		return token.Token, nil
	}
	token, err := in.renew(ctx, repository)
	if err != nil {
		// Not wrapped: whatever became of this request, the tool's own was not sent.
		return "", fmt.Errorf("get a token for the GitHub App, which must be installed on the repository: %s", err.Error())
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.byOwner[owner] = token
	return token.Token, nil
}

func (in *installations) renew(ctx context.Context, repository string) (token installationToken, err error) {
	asApp := in.api
	if asApp.Token, err = in.app.proof(); err != nil {
		return token, err
	}
	ask := func(method, path string, into any) error {
		reply, err := asApp.Do(ctx, forge.Request{Method: method, Path: path})
		if err != nil {
			return err
		}
		return json.Unmarshal(reply, into)
	}
	var installation struct {
		ID int64 `json:"id"`
	}
	if err := ask(http.MethodGet, repository+"/installation", &installation); err != nil {
		return token, err
	}
	token.got = time.Now().Round(0) // by the wall clock, which goes on while a machine sleeps
	err = ask(http.MethodPost, fmt.Sprintf("/app/installations/%d/access_tokens", installation.ID), &token)
	if err == nil && token.Token == "" {
		err = errors.New("the reply has no token")
	}
	return token, err
}
