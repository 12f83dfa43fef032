package config

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/yamljson"
)

// FaultAt gives the file and line to a fault that shows only once the tools are
// loaded. The pointer names the key, as in "/github/routes/0/recipe".
func (s *Settings) FaultAt(pointer string, fault error) error {
	key := jsonptr.Dotted(strings.TrimSuffix(pointer, "/"))
	file, err := ReadFile(s.file)
	if err != nil {
		return fmt.Errorf("%s: %w", key, fault)
	}
	return fmt.Errorf("%s:%d: %s: %w", file.Path, yamljson.Line(file.Text, jsontext.Pointer(pointer)), key, fault)
}
