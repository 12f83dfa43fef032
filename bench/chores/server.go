package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/giteatest"
	"github.com/errand/errand/internal/jsonptr"
)

// scope owns servers as a test would: it stops them at its end, and a failure ends it.
type scope struct {
	ctx      context.Context
	cleanups []func()
}

type scopeFailure struct{ error }

func within(ctx context.Context, do func(*scope)) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	sc := &scope{ctx: ctx}
	defer func() {
		cancel()
		for _, cleanup := range slices.Backward(sc.cleanups) {
			cleanup()
		}
		switch cause := recover().(type) {
		case nil:
		case scopeFailure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	do(sc)
	return nil
}

func (sc *scope) Helper()                  {}
func (sc *scope) Context() context.Context { return sc.ctx }
func (sc *scope) Cleanup(f func())         { sc.cleanups = append(sc.cleanups, f) }

func (sc *scope) Fatalf(format string, args ...any) { panic(scopeFailure{fmt.Errorf(format, args...)}) }

func (sc *scope) check(err error) {
	if err != nil {
		sc.Fatalf("%w", err)
	}
}

var starters = map[string]func(*scope) *server{"gitea": startGitea, "kinto": startKinto}

// server is a running, seeded API, with a client that goes past every agent.
type server struct {
	*scope
	api, document string
	// scheme is "bearer" or "basic".
	scheme, secret string
	// items is the pointer to a page's list.
	items string
	// fill seeds those of the collections that it has not yet.
	fill func(collections []string)
}

func (s *server) authorization() string {
	if s.scheme == "basic" {
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(s.secret))
	}
	return "Bearer " + s.secret
}

func (s *server) send(method, address, body string) (jsontext.Value, http.Header) {
	req, err := http.NewRequestWithContext(s.ctx, method, address, strings.NewReader(body))
	s.check(err)
	req.Header.Set("Authorization", s.authorization())
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	s.check(err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	s.check(err)
	if resp.StatusCode/100 != 2 {
		s.Fatalf("%s %s: %s %s", method, address, resp.Status, reply)
	}
	return reply, resp.Header
}

// address returns the URL that a read has.
func (s *server) address(c call) string {
	path, query := c.op.path(), url.Values{}
	for name, value := range jsonptr.Children(c.arguments) {
		if strings.Contains(path, "{"+name+"}") {
			path = strings.Replace(path, "{"+name+"}", jsonptr.Text(value), 1)
		} else {
			query.Set(name, jsonptr.Text(value))
		}
	}
	return s.api + path + "?" + query.Encode()
}

func (s *server) get(c call) jsontext.Value {
	reply, _ := s.send(http.MethodGet, s.address(c), "")
	return reply
}

// pages returns the items of a list, page by page.
func (s *server) pages(c call) (pages [][]jsontext.Value) {
	for next := s.address(c); next != ""; {
		reply, header := s.send(http.MethodGet, next, "")
		var page []jsontext.Value
		list, _ := jsonptr.Get(reply, s.items)
		for _, item := range jsonptr.Children(list) {
			page = append(page, item)
		}
		pages, next = append(pages, page), header.Get("Next-Page")
		if link, _, more := strings.Cut(header.Get("Link"), `>; rel="next"`); more {
			next = link[strings.LastIndex(link, "<")+1:]
		}
	}
	return pages
}

func (s *server) list(c call) []jsontext.Value { return slices.Concat(s.pages(c)...) }

var field = giteatest.Field

// where returns the items whose field at a pointer has this text.
func where(items []jsontext.Value, pointer, text string) []jsontext.Value {
	return slices.DeleteFunc(slices.Clone(items), func(item jsontext.Value) bool { return field(item, pointer) != text })
}

// column returns one field of each item.
func column(items []jsontext.Value, pointer string) (texts []string) {
	for _, item := range items {
		texts = append(texts, field(item, pointer))
	}
	return texts
}
