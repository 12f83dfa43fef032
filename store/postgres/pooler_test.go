package postgres_test

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/pgtest"
	"github.com/errand/errand/internal/testenv"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/postgres"
)

func TestASchemaInTheAddressWorksThroughPgBouncer(t *testing.T) {
	program := testenv.Program(t, "pgbouncer")
	direct := pgtest.New(t).URL(t)
	address, _ := url.Parse(direct)
	password, _ := address.User.Password()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_ = listener.Close()
	settings := fmt.Sprintf("[databases]\n* = host=%s port=%s user=%s password=%s\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\nunix_socket_dir =\nauth_type = any\n",
		address.Hostname(), address.Port(), address.User.Username(), password, listener.Addr().(*net.TCPAddr).Port)
	if os.Geteuid() == 0 { // it refuses to run as root
		settings += "user = nobody\n"
	}
	file := filepath.Join(t.TempDir(), "pgbouncer.ini")
	if err := os.WriteFile(file, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	pooler := exec.CommandContext(t.Context(), program, file)
	if err := pooler.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = pooler.Wait() })

	address.Host = listener.Addr().String()
	pooled, err := postgres.Open(t.Context(), address.String())
	for tries := 0; err != nil && tries < 100; tries++ { // until it listens
		time.Sleep(50 * time.Millisecond)
		pooled, err = postgres.Open(t.Context(), address.String())
	}
	if err != nil {
		t.Fatal(err)
	}
	defer pooled.Close()
	if _, err := pooled.Append(t.Context(), store.Commit{Session: "s", Events: []event.Event{event.Text{Text: "hello"}}}); err != nil {
		t.Fatal(err)
	}
	same, err := postgres.Open(t.Context(), direct)
	if err != nil {
		t.Fatal(err)
	}
	defer same.Close()
	if events, err := same.Read(t.Context(), "s", 0, 0); len(events) != 1 {
		t.Errorf("the schema holds %v, %v", events, err)
	}
}
