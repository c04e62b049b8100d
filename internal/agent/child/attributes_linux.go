package child

import "syscall"

func attributes(bound bool) *syscall.SysProcAttr {
	if bound {
		return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	}
	return &syscall.SysProcAttr{Setpgid: true}
}
