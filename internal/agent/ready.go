package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"strings"

	"github.com/slotwise/slotwise/internal/agent/child"
)

// Check tries once whether a worker is ready for slots. env is for a check that runs a program.
type Check func(ctx context.Context, env []string) error

// ParseCheck reads a readiness check: an HTTP URL that must answer with success, tcp://HOST:PORT,
// or a command that is split at spaces and must succeed. $SLOTWISE_WORKER_ID stands for id.
func ParseCheck(text, id string) (Check, error) {
	expand := func(text, id string) string {
		return strings.NewReplacer("${SLOTWISE_WORKER_ID}", id, "$SLOTWISE_WORKER_ID", id).Replace(text)
	}
	words := strings.Fields(text)
	if len(words) == 0 {
		return nil, errors.New("it is empty; give a URL or a command")
	}
	if strings.Contains(words[0], "://") {
		return parseURLCheck(expand(strings.TrimSpace(text), url.PathEscape(id)))
	}
	if strings.ContainsAny(expand(text, ""), "\"'`$|&;<>") {
		return nil, errors.New("it looks meant for a shell, but is only split at spaces; put it in a script")
	}
	for i, word := range words {
		words[i] = expand(word, id)
	}
	if _, err := exec.LookPath(words[0]); err != nil {
		return nil, err
	}
	return func(ctx context.Context, env []string) error { return checkCommand(ctx, words, env) }, nil
}

func parseURLCheck(text string) (Check, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil:
		return nil, errors.Unwrap(err) // without the URL, which may have a password
	case u.Scheme == "tcp" && u.Port() != "":
		return func(ctx context.Context, _ []string) error { return checkTCP(ctx, u.Host) }, nil
	case (u.Scheme == "http" || u.Scheme == "https") && u.Host != "":
		return func(ctx context.Context, _ []string) error { return checkHTTP(ctx, u) }, nil
	}
	return nil, errors.New("give a URL as http://HOST/PATH, https://HOST/PATH or tcp://HOST:PORT")
}

func checkTCP(ctx context.Context, address string) error {
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return connection.Close()
}

func checkHTTP(ctx context.Context, u *url.URL) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s answers with status %d", u.Redacted(), response.StatusCode)
	}
	return nil
}

func checkCommand(ctx context.Context, args, env []string) error {
	process, err := child.Start(child.Command{Args: args, Env: env, Bound: true})
	if err != nil {
		return err
	}
	select {
	case <-process.Done():
		return process.Wait()
	case <-ctx.Done():
		process.Stop(0)
		return fmt.Errorf("%q did not end in time", args[0])
	}
}
