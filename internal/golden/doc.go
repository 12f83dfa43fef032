// Package golden holds stores that past releases wrote, and tests that each
// session in them opens whole and goes on. A file under testdata/VERSION is never
// changed: if a test fails, the code needs a migration.
//
// Each release has the same sessions three times: a SQLite file, its export, and
// a dump of a PostgreSQL database into which that release imported the export.
// record_test.go made them. It drives the release's binary against a scripted
// model and a mock shop, and uses the release's library for what the binary
// cannot do: a flow written in Go, and a Telegram bot in the same process. A
// further export, positions.jsonl, has the rarer keys of a flow's records. To
// record a release, copy this folder into a checkout of it, and there run
//
//	go build -o errand ./cmd/errand
//	ERRAND=$PWD/errand VERSION=0.1.0 go test -tags record ./internal/golden
package golden
