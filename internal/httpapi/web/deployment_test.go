//go:build browser

package web_test

import (
	"bufio"
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/spf13/pflag"

	"github.com/slotwise/slotwise/internal/daemon"
	"github.com/slotwise/slotwise/internal/daemon/config"
	"github.com/slotwise/slotwise/internal/testutil/etcdtest"
)

// deployment is a tab on a whole daemon, which it reaches through a relay.
type deployment struct {
	*tab
	relay *relay
}

// story is a test of the page. Its settings are those of a configuration file.
type story struct {
	name, settings string
	graph          []byte // nil for tiny
	test           func(b deployment)
}

const tokens = "tokens: [{name: root, role: admin, secret: root}, {name: ada, role: submit, secret: ada}, {name: bob, role: submit, secret: bob}]\n"

// tell runs each story on a plain server, and on a standby that forwards to its leader, both on etcd and behind TLS.
func tell(t *testing.T, stories ...story) {
	findBrowser(t)
	t.Parallel()
	t.Run("plain", func(t *testing.T) {
		for _, s := range stories {
			t.Run(s.name, func(t *testing.T) {
				t.Parallel()
				b := &tab{t: t, client: http.DefaultClient}
				b.serviceURL = b.startDaemon(s, "--memory")
				s.test(b.deploy())
			})
		}
	})
	t.Run("standby", func(t *testing.T) {
		etcd := etcdtest.Start(t)
		for _, s := range stories {
			t.Run(s.name, func(t *testing.T) {
				t.Parallel()
				b := &tab{t: t, client: certified().Client()}
				cert, key := b.certificateFiles()
				flags := []string{"--etcd", etcd.Endpoint, "--etcd-prefix", "/" + s.name + "/", "--etcd-ttl", "30s", "--tls-cert", cert, "--tls-key", key, "--tls-ca", cert}
				for _, role := range []string{"leader", "standby"} {
					b.serviceURL = b.startDaemon(s, flags...)
					b.awaitRole(role)
				}
				s.test(b.deploy())
			})
		}
	})
}

// deploy puts a relay before the tab's service, and signs in through that.
func (b *tab) deploy() deployment {
	address, err := url.Parse(b.serviceURL)
	b.check(err)
	d := deployment{b, newRelay(b, address.Host)}
	address.Host = d.relay.listener.Addr().String()
	b.pageURL = address.String()
	b.attach()
	b.signIn()
	return d
}

// signIn opens the page, and gives it an admin's token.
func (b *tab) signIn() {
	b.token = "root"
	b.open("qos")
	b.count("#token[open]", 1)
	b.press("root" + kb.Enter)
	b.see("#link", "Live")
}

// as returns the tab with another token for its calls.
func (b *tab) as(token string) *tab {
	other := *b
	other.token = token
	return &other
}

func (b *tab) file(content []byte) string {
	path := filepath.Join(b.t.TempDir(), "file")
	b.check(os.WriteFile(path, content, 0o600))
	return path
}

// startDaemon returns the URL of a server that runs until the test ends.
func (b *tab) startDaemon(s story, args ...string) (address string) {
	args = append(args, "--listen=127.0.0.1:0", "--config", b.file([]byte(tokens+s.settings)))
	if s.graph != nil {
		args = append(args, "--graph", b.file(s.graph))
	}
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags := config.AddFlags(set)
	b.check(set.Parse(args))
	settings, err := flags.Load()
	b.check(err)
	ctx, stop := context.WithCancel(context.Background())
	log, stderr := io.Pipe()
	result := make(chan error, 1)
	go func() {
		result <- daemon.Run(ctx, settings, stderr)
		stderr.Close()
	}()
	b.t.Cleanup(func() {
		stop()
		b.check(<-result)
	})
	for lines, found := bufio.NewScanner(log), false; !found; address, found = strings.CutPrefix(lines.Text(), "listening on ") {
		if !lines.Scan() {
			b.t.FailNow()
		}
	}
	go io.Copy(io.Discard, log)
	return address
}

func (b *tab) awaitRole(role string) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		response, err := b.client.Get(b.serviceURL + "/readyz")
		b.check(err)
		answer, err := io.ReadAll(response.Body)
		response.Body.Close()
		b.check(err)
		if strings.Contains(string(answer), fmt.Sprintf(`"role": %q`, role)) {
			return
		}
	}
	b.t.Fatalf("the server has not become the %s", role)
}

// certified is a server that has stopped. Its certificate is good for loopback, and is its own authority.
var certified = sync.OnceValue(func() *httptest.Server {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	return donor
})

// testKeyHash names the one key that the browser is to trust.
func testKeyHash() string {
	sum := sha256.Sum256(certified().Certificate().RawSubjectPublicKeyInfo)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func (b *tab) certificateFiles() (cert, key string) {
	private, err := x509.MarshalPKCS8PrivateKey(certified().TLS.Certificates[0].PrivateKey)
	b.check(err)
	return b.file(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified().Certificate().Raw})),
		b.file(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
}

// relay passes bytes between the browser and a server. While it is paused, the server is to the
// browser like a stopped process: connections open and stay open, and nothing comes.
type relay struct {
	listener net.Listener
	paused   sync.RWMutex
}

func newRelay(b *tab, server string) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	b.check(err)
	b.t.Cleanup(func() { listener.Close() })
	r := &relay{listener: listener}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", server)
			if err != nil {
				near.Close()
				continue
			}
			go r.pass(near, far)
			go r.pass(far, near)
		}
	}()
	return r
}

func (r *relay) pass(from, to net.Conn) {
	defer from.Close()
	defer to.Close()
	for piece := make([]byte, 32<<10); ; {
		n, err := from.Read(piece)
		if err != nil {
			return
		}
		r.paused.RLock()
		_, err = to.Write(piece[:n])
		r.paused.RUnlock()
		if err != nil {
			return
		}
	}
}

// whilePaused runs steps during which the server does not answer.
func (d deployment) whilePaused(steps func()) {
	d.relay.paused.Lock()
	defer d.relay.paused.Unlock()
	steps()
}

func (b *tab) reload() {
	b.t.Helper()
	b.do(chromedp.Reload())
}
