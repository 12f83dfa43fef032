package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/terminal"
	"github.com/errand/errand/internal/wiring"
	"github.com/errand/errand/server"
	"github.com/errand/errand/telemetry/otlp"
)

// serving says how to put the runtime on the network.
type serving struct {
	addr   string
	keep   age
	config server.Config
	// place, if set, gives the listener and a token to print, in place of addr and a random one.
	place func(context.Context) (net.Listener, string, error)
}

func (a *app) serve() *cobra.Command {
	c := &cobra.Command{
		Use:   "serve",
		Short: "Serve the agent: an HTTP API, AG-UI and the console",
		Long: `Serve the agent: an HTTP API with live events, AG-UI and the console.

The bearer token is $ERRAND_TOKEN. Without it, errand makes one and prints it.
With auth in errand.yaml, people also use their OpenID provider's tokens.
$ERRAND_GITHUB_SECRET and $ERRAND_GITLAB_SECRET turn on /hooks/github and
/hooks/gitlab, $ERRAND_TELEGRAM_TOKEN a Telegram bot, and $ERRAND_SLACK_TOKEN
a Slack app.
Traces and metrics go to $OTEL_EXPORTER_OTLP_ENDPOINT, if it is set.`,
		Example: `  errand serve --api openapi.yaml --model anthropic:claude-haiku-5-5
  ERRAND_TOKEN=… errand serve --addr :8420 --allow-host agents.example.com --store postgres://…`,
	}
	var how serving
	c.Flags().StringVar(&how.addr, "addr", wiring.DefaultAddress, "listen on `HOST:PORT`")
	c.Flags().StringSliceVar(&how.config.Hosts, "allow-host", nil, "a `NAME` by which the server is reached, beyond localhost and IP addresses")
	c.Flags().StringSliceVar(&how.config.Origins, "allow-origin", nil, "the `URL` of another site whose pages may call the server")
	c.Flags().Float64Var(&how.config.Rate, "rate", 0, "allow each caller `N` requests a second (default 1000)")
	c.Flags().Int64Var(&how.config.MaxBody, "max-body", 0, "refuse a request of more `BYTES` (default 33554432)")
	c.Flags().Var(&how.keep, "retention", "erase sessions and broadcasts untouched for this `TIME`, such as 30d (default: keep all)")
	verbose := c.Flags().BoolP("verbose", "v", false, "log every request")
	return a.command(c, slices.Concat(agentFlags, []string{"public-url URL"}, storeFlags), func(ctx context.Context, _ []string) error {
		if how.config.Rate < 0 || how.config.MaxBody < 0 {
			return terminal.BadInput(errors.New("--rate and --max-body cannot be negative"))
		}
		a.setup.Logger = serverLog(a.setup.JSON, *verbose)
		how.config.Token = strings.TrimSpace(os.Getenv("ERRAND_TOKEN"))
		return a.listen(ctx, how)
	})
}

func serverLog(asJSON, verbose bool) *slog.Logger {
	options := new(slog.HandlerOptions)
	if verbose {
		options.Level = slog.LevelDebug
	}
	if asJSON {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

// listen serves what the settings describe until ctx ends.
func (a *app) listen(ctx context.Context, how serving) error {
	host, _, err := net.SplitHostPort(how.addr)
	if err != nil {
		return terminal.BadInput(fmt.Errorf("--addr takes HOST:PORT: %w", err))
	}
	handler, err := a.setup.Handler(ctx)
	if err != nil {
		return terminal.BadInput(err)
	}
	rt, err := a.setup.Runtime(ctx, handler, true)
	if err != nil {
		return terminal.BadInput(err)
	}
	flush, err := otlp.Export(ctx, rt)
	if err != nil {
		return terminal.BadInput(err)
	}
	defer func() {
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		if err := flush(grace); err != nil {
			a.setup.Logger.Warn("some telemetry was not sent", "error", err)
		}
	}()
	how.config.Hosts, how.config.Logger = append(how.config.Hosts, host, cmp.Or(a.setup.PublicURL.Host(), host)), a.setup.Logger
	how.config.Schedules = a.setup.Scheduler()
	how.config.Keyring = a.setup.Keyring()
	how.config.Notes = a.setup.ServedNotes()
	if a.setup.Book != nil {
		how.config.Recipes = a.setup.Book
	}
	how.config.Provider, err = a.setup.Provider(ctx)
	if err != nil {
		return terminal.BadInput(err)
	}
	known := how.config.Token != "" // then it would only end up in a log
	var listener net.Listener
	if how.place != nil {
		listener, how.config.Token, err = how.place(ctx)
	} else {
		listener, err = new(net.ListenConfig).Listen(ctx, "tcp", how.addr)
	}
	if err != nil {
		return fmt.Errorf("%w: choose another address with --addr", err)
	}
	defer listener.Close()
	s := server.New(rt, how.config)
	runPlatforms, err := a.setup.Connect(rt, s)
	if err != nil {
		return terminal.BadInput(err)
	}
	how.config.Keyring.URL = cmp.Or(how.config.Keyring.URL, localURL(listener.Addr().(*net.TCPAddr)))
	if err := a.setup.StartNotices(ctx, localURL(listener.Addr().(*net.TCPAddr))); err != nil {
		return terminal.BadInput(err)
	}
	if err := a.setup.DeclareSchedules(ctx); err != nil { // last, so that a start that fails changes none
		return err
	}
	made := s.Token()
	if known {
		made = ""
	}
	if err := a.announce(listener.Addr().(*net.TCPAddr), made); err != nil {
		return err
	}
	defer runPlatforms(ctx)()
	defer a.retain(ctx, rt, how.keep)()
	return s.Serve(ctx, listener)
}

// localURL is how this machine reaches a server.
func localURL(addr *net.TCPAddr) string {
	host := addr.IP.String()
	if addr.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, strconv.Itoa(addr.Port))
}

func (a *app) announce(addr *net.TCPAddr, token string) error {
	if !addr.IP.IsLoopback() {
		a.console.Notef("Other machines can reach this server, and it speaks plain HTTP: put a proxy with TLS in front of it.")
	}
	base := localURL(addr)
	switch {
	case a.setup.JSON:
		if err := a.console.PrintJSON(struct {
			URL   string `json:"url"`
			Token string `json:"token,omitzero"`
		}{base, token}); err != nil {
			return err
		}
	case token == "":
		a.console.Printf("Console: %s\nSign in with the token in $ERRAND_TOKEN.", base)
	default:
		a.console.Printf("Console: %s/#token=%s\nToken: %[2]s", base, url.QueryEscape(token))
	}
	return a.console.Flush()
}
