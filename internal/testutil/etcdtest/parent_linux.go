package etcdtest

import "syscall"

// endWithParent keeps a test that times out, and so runs no cleanup, from leaving its etcd behind.
func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
