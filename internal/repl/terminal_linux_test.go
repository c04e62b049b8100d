package repl

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// openTerminal returns the user's and the program's end of a new pseudo-terminal.
func openTerminal(t *testing.T) (user, program *os.File) {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		t.Skipf("no pseudo-terminal: %v", err)
	}
	user = os.NewFile(uintptr(fd), "terminal")
	t.Cleanup(func() { user.Close() })
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)
	}
	if err == nil {
		err = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 80})
	}
	if err == nil {
		program, err = os.OpenFile("/dev/pts/"+strconv.Itoa(number), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	if err != nil {
		t.Skipf("no pseudo-terminal: %v", err)
	}
	t.Cleanup(func() { program.Close() })
	return user, program
}

func TestTerminal(t *testing.T) {
	// The line editor uses the process's own streams, so the program runs in a copy of this test.
	const asProgram = "SLOTWISE_TEST_TERMINAL"
	if os.Getenv(asProgram) != "" {
		os.Exit(Main(nil, os.Stdin, os.Stdout, os.Stderr))
	}
	user, program := openTerminal(t)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestTerminal$")
	child.Env = append(os.Environ(), asProgram+"=1", "TERM=xterm")
	child.Stdin, child.Stdout, child.Stderr = program, program, program
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	user.SetDeadline(time.Now().Add(time.Minute)) // so that a missing answer fails and does not hang
	const up, home, interrupt, end = "\x1b[A", "\x01", "\x03", "\x04"
	for _, step := range []struct{ keys, answer string }{
		{"", ""},
		{"get-s\t/ti\t\t\r", "/tiny0/rack0 is up"},
		{up + "/node1\r", "/tiny0/rack0/node1 is up"},
		{"quit", "quit"}, // the echo shows that the editor, not the terminal, will get the interrupt
		{interrupt, "^C"},
		{"sit" + home + "l\r", `ERROR: unknown command "lsit"; did you mean "list"?`},
	} {
		user.WriteString(step.keys)
		for shown, chunk := "", make([]byte, 4096); ; {
			n, err := user.Read(chunk)
			shown += string(chunk[:n])
			if err != nil {
				t.Fatalf("after %q, want %q and a prompt; got %q: %v", step.keys, step.answer, shown, err)
			}
			if _, after, found := strings.Cut(shown, step.answer); found && (step.keys == "quit" || strings.Contains(after, replPrompt)) {
				break
			}
		}
	}
	user.WriteString(end)
	if err := child.Wait(); err != nil {
		t.Errorf("after Ctrl-D: %v", err)
	}
	if mode, err := unix.IoctlGetTermios(int(program.Fd()), unix.TCGETS); err != nil || mode.Lflag&unix.ECHO == 0 {
		t.Errorf("the terminal is left without echo: %v", err)
	}
}
