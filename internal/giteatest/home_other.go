//go:build !unix

package giteatest

import (
	"os/user"
	"syscall"
)

// home is the account that runs Gitea.
type home struct {
	account, program string
	process          *syscall.SysProcAttr
}

func newHome(t T, _, program string) home {
	owner, err := user.Current()
	check(t, err)
	return home{account: owner.Username, program: program}
}

func (home) give(T, string) {}
