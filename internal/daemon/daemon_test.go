package daemon

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/slotwise/slotwise/internal/daemon/config"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/internal/testutil"
	"github.com/slotwise/slotwise/internal/testutil/etcdtest"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
)

const oneCore = `{"resources": [{"type": "slot", "count": 1, "label": "a", "with": [{"type": "core", "count": 1}]}]}`

var check = testutil.Check

func write(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, content, 0o600))
	return path
}

func settings(t *testing.T, args ...string) *config.Config {
	t.Helper()
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags := config.AddFlags(set)
	check(t, set.Parse(append(args, "--listen=127.0.0.1:0")))
	c, err := flags.Load()
	check(t, err)
	return c
}

// start runs a server until stop is called or the test ends.
func start(t *testing.T, args ...string) (url string, stop func()) {
	t.Helper()
	c := settings(t, args...)
	ctx, cancel := context.WithCancel(context.Background())
	log, stderr := io.Pipe()
	result := make(chan error, 1)
	go func() {
		result <- Run(ctx, c, stderr)
		stderr.Close()
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		check(t, <-result)
	})
	t.Cleanup(stop)
	for lines, found := bufio.NewScanner(log), false; !found; url, found = strings.CutPrefix(lines.Text(), "listening on ") {
		if !lines.Scan() {
			t.FailNow()
		}
	}
	go io.Copy(io.Discard, log)
	return url, stop
}

// certificate returns the files of one that is good for loopback, and is its own authority.
func certificate(t *testing.T) (certFile, keyFile string, roots *x509.CertPool) {
	t.Helper()
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	check(t, err)
	roots = x509.NewCertPool()
	roots.AddCert(donor.Certificate())
	return write(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})),
		write(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})), roots
}

func TestStandbyForwardsOverTLS(t *testing.T) {
	cert, key, roots := certificate(t)
	args := []string{"--etcd", etcdtest.Start(t).Endpoint, "--tls-cert", cert, "--tls-key", key, "--tls-ca", cert,
		"--tokens-file", write(t, []byte("[{name: a, role: admin, secret: alpha}, {name: b, role: read, secret: beta}]"))}
	var options client.Options
	for want := int64(1); want <= 2; want++ { // the second server is a standby, as the first has answered
		url, _ := start(t, args...)
		options = client.Options{Server: url, Token: "alpha", Roots: roots, Patience: time.Minute}
		c, err := client.New(options)
		check(t, err)
		job, err := c.Match(t.Context(), "allocate", 0, []byte(oneCore), client.View{})
		c.Close()
		if err != nil || job.ID != want || job.Owner != "a" {
			t.Fatalf("got %+v, %v; want job %d of a", job, err, want)
		}
	}
	backUp := func() error {
		return SaveBackup(write(t, nil), func(w io.Writer) error { return Download(t.Context(), w, options) })
	}
	check(t, backUp())
	options.Token = "beta"
	graphtest.WantError(t, backUp(), "admin")
}

func TestShutdownEndsStreams(t *testing.T) {
	cert, key, roots := certificate(t)
	url, stop := start(t, "--memory", "--shutdown-timeout=1h", "--tls-cert", cert, "--tls-key", key)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	defer transport.CloseIdleConnections()
	stream, err := (&http.Client{Transport: transport}).Get(url + "/v1/events")
	check(t, err)
	defer stream.Body.Close()
	stop()
	if _, err := io.ReadAll(stream.Body); err != nil || stream.StatusCode != http.StatusOK {
		t.Errorf("got status %d and %v, want a stream that ends cleanly", stream.StatusCode, err)
	}
}

func TestMistakesLeaveNoStore(t *testing.T) {
	junk := write(t, []byte("junk"))
	for want, args := range map[string][]string{
		"file":        {"--graph", junk},
		"certificate": {"--tls-cert", junk, "--tls-key", junk},
		"secret":      {"--tokens-file", write(t, []byte("[{name: a, role: read, secret: a b}]"))},
	} {
		dir := filepath.Join(t.TempDir(), "store")
		graphtest.WantError(t, Run(t.Context(), settings(t, append(args, "--data", dir)...), io.Discard), want)
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%q left a store behind", args)
		}
	}
}

func TestFailedBackupKeepsTheOlderOne(t *testing.T) {
	var older strings.Builder
	check(t, store.Backup(&older, store.NewMemory()))
	for name, handler := range map[string]http.HandlerFunc{
		"broken off": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "1000")
			io.WriteString(w, older.String())
		},
		"cut short":  func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, older.String()[:30]) },
		"a web page": func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "<html>") },
		"refused":    func(w http.ResponseWriter, _ *http.Request) { http.Error(w, api.CodeInternal, http.StatusBadGateway) },
	} {
		mock, path := httptest.NewServer(handler), write(t, []byte(older.String()))
		failure := SaveBackup(path, func(w io.Writer) error { return Download(t.Context(), w, client.Options{Server: mock.URL}) })
		mock.Close()
		content, readErr := os.ReadFile(path)
		files, listErr := os.ReadDir(filepath.Dir(path))
		check(t, errors.Join(readErr, listErr))
		if failure == nil || string(content) != older.String() || len(files) != 1 {
			t.Errorf("%s: got error %v, content %q, files %v", name, failure, content, files)
		}
	}
}

func TestBackupLeavesAFileThatItCannotRead(t *testing.T) {
	path := write(t, []byte("someone's store"))
	check(t, os.Chmod(path, 0))
	if _, err := os.ReadFile(path); err == nil {
		t.Skip("this user can read any file")
	}
	failure := SaveBackup(path, func(w io.Writer) error { return store.Backup(w, store.NewMemory()) })
	check(t, os.Chmod(path, 0o600))
	if content, err := os.ReadFile(path); !errors.Is(failure, os.ErrPermission) || string(content) != "someone's store" {
		t.Errorf("got error %v, and then content %q and error %v", failure, content, err)
	}
}
