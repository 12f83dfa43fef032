package openai

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/errand/errand/model/internal/wire"
)

// This file learns an open model's context window, which depends on how its
// server was started. A server is asked only once its first response has shown
// that it can tell, so others never get a request that they do not expect.

// learnWindow is a [wire.Client.Meet].
func (m *Model) learnWindow(ctx context.Context, header http.Header) {
	switch header.Get("Server") {
	case "llama.cpp":
		m.window.Store(int64(llamaWindow(ctx, m.client)))
	case "uvicorn": // vLLM and SGLang
		m.window.Store(int64(listedWindow(ctx, m.client)))
	}
}

// llamaWindow is that of one slot, which may be a share of the server's context.
func llamaWindow(ctx context.Context, c *wire.Client) int {
	var props struct {
		Settings struct {
			Context int `json:"n_ctx"`
		} `json:"default_generation_settings"`
	}
	c.Get(ctx, strings.TrimSuffix(c.Base.Path, "/v1")+"/props", &props)
	return max(props.Settings.Context, 0)
}

func listedWindow(ctx context.Context, c *wire.Client) int {
	var list struct {
		Data []struct {
			ID     string `json:"id"`
			Length int    `json:"max_model_len"`
		} `json:"data"`
	}
	c.Get(ctx, cmp.Or(c.Base.Path, "/v1")+"/models", &list)
	for _, served := range list.Data {
		if served.ID == c.Model {
			return max(served.Length, 0)
		}
	}
	return 0
}
