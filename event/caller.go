package event

import (
	"slices"
	"strings"
)

// Caller is a person, or a program, for whom an agent acts. Its lists and maps
// are shared, so they are read-only.
type Caller struct {
	// ID is the owner of the caller's sessions. It never passes to anybody else.
	ID string `json:"id"`
	// Name is for people to read.
	Name  string   `json:"name,omitzero"`
	Roles []string `json:"roles,omitempty"`
	// Claims is whatever else is known of the caller, as JSON would give it.
	Claims map[string]any `json:"claims,omitempty"`
	// Operator marks whoever runs the service. They reach every session, and may
	// answer any request.
	Operator bool `json:"operator,omitzero"`
}

// Holds reports whether the caller has any of the roles.
func (c Caller) Holds(roles ...string) bool {
	return slices.ContainsFunc(roles, func(role string) bool { return slices.Contains(c.Roles, role) })
}

// Claim returns a claim by its name, or by a dotted path into one. The names "sub",
// "name" and "roles" are the fields ID, Name and Roles, though a claim "sub" comes
// first. A null or an empty text counts as missing.
func (c Caller) Claim(name string) (value any, ok bool) {
	value = findClaim(c.Claims, name)
	switch {
	case name == "sub" && value == nil:
		value = c.ID
	case name == "name" && c.Name != "":
		value = c.Name
	case name == "roles" && len(c.Roles) > 0:
		value = c.Roles
	}
	return value, value != nil && value != ""
}

// findClaim tries the whole name first, since many claims are named by an address.
func findClaim(claims map[string]any, name string) any {
	if value, ok := claims[name]; ok {
		return value
	}
	first, rest, _ := strings.Cut(name, ".")
	if inner, ok := claims[first].(map[string]any); ok {
		return findClaim(inner, rest)
	}
	return nil
}
