//go:build !unix

package launch

import (
	"os"
	"syscall"
)

// Signals is those that are passed on to a command.
var Signals = []os.Signal{os.Interrupt}

func attributes(bool) *syscall.SysProcAttr { return nil }
func signalGroup(int, syscall.Signal) bool { return false }
func inGroup(int, int) bool                { return false }
