package tool

import "github.com/go-json-experiment/json/jsontext"

// SignIn is the error of [Tool.SignIn] or [Tool.Run] when nothing was done because
// the call's owner must first sign in to a service. The run waits at no cost, and
// the call is then tried again, perhaps by another process. Package oauth makes these.
type SignIn struct {
	// Service is the same for all the calls that one sign-in serves.
	Service string
	// Message says what to do, and holds the URL if there is one.
	Message string
	URL     string
	// Schema describes what the person may answer with.
	Schema jsontext.Value
}

// Error gives the message.
func (s *SignIn) Error() string { return s.Message }
