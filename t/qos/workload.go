//go:build linux

package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"time"
)

// work does so many steps. An event is a number of steps and not a time, so that a cold cache makes it slower.
type work func(steps int64)

func newWork(class string) (work, error) {
	switch class {
	case "gold":
		return lookups(1 << 20), nil
	case "bronze":
		return sweeps(256 << 20), nil
	}
	return nil, fmt.Errorf("unknown class %q", class)
}

// lookups follows a random cycle through a table, which stays in the cache unless a neighbour evicts it.
func lookups(bytes int) work {
	order := rand.New(rand.NewPCG(1, 1)).Perm(bytes / 4)
	next := make([]uint32, len(order))
	for i, from := range order {
		next[from] = uint32(order[(i+1)%len(order)])
	}
	var at uint32
	return func(steps int64) {
		for range steps {
			at = next[at]
		}
	}
}

// sweeps writes to one cache line after another, of far more memory than a cache holds.
func sweeps(bytes int) work {
	const line = 64
	memory, at := make([]byte, bytes), 0
	sweep := func(steps int64) {
		for range steps {
			memory[at]++
			at += line
			if at == bytes {
				at = 0
			}
		}
	}
	sweep(int64(bytes / line)) // takes the page faults
	return sweep
}

// stepsPerSecond measures a class's speed on a core that it has to itself.
func stepsPerSecond(class string) (float64, error) {
	do, err := newWork(class)
	if err != nil {
		return 0, err
	}
	const steps = 50_000_000
	before := cpuTime(os.Getpid())
	do(steps)
	return steps / (cpuTime(os.Getpid()) - before).Seconds(), nil
}

// serveEvents is a workload: one thread that takes events in order. It sends its process id, and then
// answers each number of steps with the time at which it was done. It ends when the driver hangs up.
func serveEvents(class, driver string) error {
	do, err := newWork(class)
	if err != nil {
		return err
	}
	conn, err := net.Dial("tcp", driver)
	if err != nil {
		return err
	}
	defer conn.Close()
	for answer := int64(os.Getpid()); send(conn, answer) == nil; answer = time.Now().UnixNano() {
		steps, err := receive(conn)
		if err != nil {
			break
		}
		do(steps)
	}
	return nil
}

func send(conn net.Conn, n int64) error { return binary.Write(conn, binary.LittleEndian, n) }

func receive(conn net.Conn) (n int64, err error) {
	err = binary.Read(conn, binary.LittleEndian, &n)
	return n, err
}
