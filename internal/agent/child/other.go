//go:build !unix

package child

import (
	"os"
	"syscall"
)

func attributes(bool) *syscall.SysProcAttr { return nil }

// There is no way to ask here.
func terminate(p *os.Process) { kill(p) }

func kill(p *os.Process) { _ = p.Kill() } // it fails only if the process has just ended

func groupLives(*os.Process) bool { return false }
