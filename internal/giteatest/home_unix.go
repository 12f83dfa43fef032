//go:build unix

package giteatest

import (
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

// home is Gitea's folder and the account that runs it. Gitea wants an
// unprivileged one, so a test that runs as root starts it as nobody.
type home struct {
	dir, account, program string
	process               *syscall.SysProcAttr
}

func newHome(t testing.TB, program string) home {
	dir, err := os.MkdirTemp("", "gitea") // Other users cannot enter t.TempDir.
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if os.Geteuid() != 0 {
		owner, err := user.Current()
		check(t, err)
		return home{dir: dir, account: owner.Username, program: program}
	}
	owner, err := user.Lookup("nobody")
	check(t, err)
	uid, _ := strconv.Atoi(owner.Uid)
	gid, _ := strconv.Atoi(owner.Gid)
	h := home{dir: dir, account: owner.Username, program: filepath.Join(dir, "gitea")}
	h.process = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
	h.give(t, dir)
	// The program may be in root's own folder, so the account gets a copy.
	check(t, exec.CommandContext(t.Context(), "cp", program, h.program).Run())
	return h
}

// give makes the account the owner of a file.
func (h home) give(t testing.TB, path string) {
	if h.process != nil {
		check(t, os.Chown(path, int(h.process.Credential.Uid), int(h.process.Credential.Gid)))
	}
}
