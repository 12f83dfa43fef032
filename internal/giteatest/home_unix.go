//go:build unix

package giteatest

import (
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// home is the account that runs Gitea. Gitea wants an unprivileged one, so a
// test that runs as root starts it as nobody.
type home struct {
	account, program string
	process          *syscall.SysProcAttr
}

func newHome(t T, dir, program string) home {
	if os.Geteuid() != 0 {
		owner, err := user.Current()
		check(t, err)
		return home{account: owner.Username, program: program}
	}
	owner, err := user.Lookup("nobody")
	check(t, err)
	uid, _ := strconv.Atoi(owner.Uid)
	gid, _ := strconv.Atoi(owner.Gid)
	h := home{account: owner.Username, program: filepath.Join(dir, "gitea")}
	h.process = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
	// The program may be in root's own folder, so the account gets a copy.
	check(t, exec.CommandContext(t.Context(), "cp", program, h.program).Run())
	return h
}

// give makes the account the owner of a folder and all that is in it.
func (h home) give(t T, dir string) {
	if h.process == nil {
		return
	}
	check(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, int(h.process.Credential.Uid), int(h.process.Credential.Gid))
	}))
}
