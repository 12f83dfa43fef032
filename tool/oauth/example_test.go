package oauth_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/oauth"
)

// A tool of your own asks for its owner's token. If there is none, it returns the
// error, and the run waits until that person has signed in.
func Example() {
	keys := &oauth.Keyring{Store: new(store.Memory), Key: "from a vault"}
	calendar := oauth.Service{Name: "Calendar", Address: "https://calendar.example.com", Provider: &oauth.Provider{
		Config: oauth.Config{Flow: oauth.Password, TokenURL: "https://calendar.example.com/token"},
	}}

	ctx := context.Background()
	_, err := keys.Account(ctx, calendar, tool.Call{Owner: "ada"}).Token(ctx)
	if need, ok := errors.AsType[*tool.SignIn](err); ok {
		fmt.Println(need.Message)
	}
	// Output: Sign in to Calendar with your user name and password.
}
