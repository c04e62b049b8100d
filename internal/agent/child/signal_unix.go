//go:build unix

package child

import (
	"os"
	"syscall"
)

// A signal fails only if the group has just ended.

func terminate(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGTERM) }

func kill(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }

func groupLives(p *os.Process) bool { return syscall.Kill(-p.Pid, 0) == nil }
