// Package chaos holds only tests. They kill, freeze, cut off and starve real
// errand processes on Linux, and have package crosscheck compare the logs with the
// ledger of an API.
//
// A quick subset runs by default. The full size takes about six minutes:
//
//	go test ./internal/chaos -full -v -timeout 30m
package chaos
