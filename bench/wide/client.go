package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
)

// A client calls errand serve.
type client struct {
	ctx        context.Context
	url, token string
}

// send sends a request, a POST if it has a body. The headers are pairs of name and value.
func (c client) send(path, body string, headers ...string) (*http.Response, error) {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(c.ctx, method, c.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return http.DefaultClient.Do(request)
}

// expect sends a request, and reads the reply up to the line that holds want.
func (c client) expect(path, body, want string, headers ...string) error {
	reply, err := c.send(path, body, headers...)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	for lines := bufio.NewReader(reply.Body); ; {
		line, err := lines.ReadString('\n')
		if missing := holds(line, want); missing == nil || err == io.EOF {
			return missing
		} else if err != nil {
			return err
		}
	}
}

func (c client) ask(text, want string) error {
	return c.expect("/v1/sessions/"+sessionID+"/messages?wait=true", fmt.Sprintf(`{"text":%q}`, text), want)
}

// stream reads a whole reply, which must hold the scripted model's last word and the mark of a good end.
func (c client) stream(path, body, end string, headers ...string) error {
	reply, err := c.send(path, body, headers...)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	all, err := io.ReadAll(reply.Body)
	return cmp.Or(err, holds(string(all), lastWord), holds(string(all), end))
}

// list reads every page of a list, which is under key and must have n items.
func (c client) list(path, key string, n int) error {
	count := 0
	for query := ""; ; {
		reply, err := c.send(path+query, "")
		if err != nil {
			return err
		}
		var page object
		if err := cmp.Or(json.UnmarshalRead(reply.Body, &page), reply.Body.Close()); err != nil {
			return fmt.Errorf("%s: %w", reply.Status, err)
		}
		items, _ := page[key].([]any)
		count += len(items)
		next, more := page["next"].(string)
		if !more {
			return counts(count, n)
		}
		query = "?cursor=" + url.QueryEscape(next)
	}
}

func counts(got, want int) error {
	if got != want {
		return fmt.Errorf("want %d items, and got %d", want, got)
	}
	return nil
}
