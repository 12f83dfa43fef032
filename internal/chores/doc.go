// Package chores holds only tests. They do everyday chores through the library,
// from the provider's wire format to the API's, on a real Gitea and on mocks of
// the replies that Gitea never gives.
package chores
