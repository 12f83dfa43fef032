// Package recipeinfo describes recipes to a server, which then need not link the
// engine that runs them.
package recipeinfo

import "github.com/go-json-experiment/json/jsontext"

// Entry is a recipe as it is listed.
type Entry struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Input       jsontext.Value `json:"input,omitzero"`
	// File is empty for a person's own recipe, which Own marks.
	File     string    `json:"file,omitzero"`
	Own      bool      `json:"own"`
	Text     string    `json:"text,omitzero"`
	Findings []Finding `json:"findings"`
}

// Finding is what a check says of one line of a recipe.
type Finding struct {
	Line    int    `json:"line"`
	Message string `json:"message"`
	// Fails marks a call that no longer fits. Any other could not be checked in full.
	Fails bool `json:"fails"`
}
