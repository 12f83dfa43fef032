package ollama_test

import (
	"fmt"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/ollama"
)

func Example() {
	// Each request asks Ollama for a context of this size.
	m := ollama.New("qwen3:8b", model.Config{ContextWindow: 32_768})
	fmt.Println(m.Info().Name, m.Info().ContextWindow)
	// Output: ollama:qwen3:8b 32768
}
