package doctor

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/model"
)

// modelPatience allows for a local model that must first be loaded.
const modelPatience = 2 * time.Minute

var errSilent = errors.New("no answer came within two minutes")

// Model sends one short request. It offers a tool, since some servers refuse any
// request that does. unopened is why there is no model to ask, or nil.
func Model(ctx context.Context, s Subject, m model.Model, unopened error) Finding {
	if unopened != nil {
		return s.Fails(unopened, mendModel(model.KindAuth))
	}
	ctx, cancel := context.WithTimeoutCause(ctx, modelPatience, errSilent)
	defer cancel()
	request := &model.Request{
		Messages: []model.Message{{Role: model.RoleUser, Text: "Say OK."}},
		Tools:    []model.Tool{{Name: "get_time", Description: "Gives the time.", Parameters: jsontext.Value(`{"type":"object"}`)}},
	}
	var warning string
	for chunk, err := range m.Stream(ctx, request) {
		switch {
		case err != nil:
			return modelFault(ctx, s, err)
		case chunk.Warning != "":
			warning = chunk.Warning
		case chunk.Reply != nil && warning != "":
			return s.Doubt(warning, mendModel(model.KindInvalid))
		case chunk.Reply != nil:
			return s.Fine("it answers")
		}
	}
	return modelFault(ctx, s, model.ErrNoReply)
}

// Embedder is [Model] for a model that turns text into vectors.
func Embedder(ctx context.Context, s Subject, e model.Embedder, unopened error) Finding {
	if unopened != nil {
		return s.Fails(unopened, mendModel(model.KindAuth))
	}
	ctx, cancel := context.WithTimeoutCause(ctx, modelPatience, errSilent)
	defer cancel()
	if _, err := e.Embed(ctx, []string{"OK"}); err != nil {
		return modelFault(ctx, s, err)
	}
	return s.Fine("it answers")
}

func modelFault(ctx context.Context, s Subject, err error) Finding {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if kind := model.KindOf(err); kind == model.KindRateLimit {
		return s.Doubt(err.Error(), "Wait, or set the model's concurrency in errand.yaml.")
	}
	return s.Fails(err, mendModel(model.KindOf(err)))
}

func mendModel(kind model.Kind) string {
	switch kind {
	case model.KindAuth:
		return "Put a valid key in the provider's usual variable, or name another with --model-key ENV."
	case model.KindNotFound:
		return "Check the name in --model, and the path in --model-url."
	case model.KindQuota:
		return "Add credit with the provider, or use another key."
	case model.KindInvalid, model.KindOverflow:
		return "Choose a model that takes tools, and check its settings in errand.yaml."
	default:
		return "Check that the server runs, and that this machine reaches it (--model-url)."
	}
}
