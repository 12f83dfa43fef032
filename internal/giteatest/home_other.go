//go:build !unix

package giteatest

import (
	"os/user"
	"syscall"
	"testing"
)

// home is Gitea's folder and the account that runs it.
type home struct {
	dir, account, program string
	process               *syscall.SysProcAttr
}

func newHome(t testing.TB, program string) home {
	owner, err := user.Current()
	check(t, err)
	return home{dir: t.TempDir(), account: owner.Username, program: program}
}

func (home) give(testing.TB, string) {}
