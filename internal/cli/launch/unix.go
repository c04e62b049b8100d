//go:build unix

package launch

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Signals is those that are passed on to a command.
var Signals = []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}

func signalGroup(group int, signal syscall.Signal) bool { return syscall.Kill(-group, signal) == nil }

func inGroup(pid, group int) bool {
	own, err := unix.Getpgid(pid)
	return err == nil && own == group
}
