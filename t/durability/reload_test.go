//go:build unix

package durability

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// identity is a certificate for loopback that is its own authority, with its key, in PEM.
type identity struct{ cert, key string }

func newIdentity(t *testing.T) identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	return identity{string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))}
}

// statusFor asks for the jobs on a new connection. It returns 0 if the server shows another certificate.
func (s *server) statusFor(t *testing.T, trusted identity, secret string) int {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(trusted.cert))
	request, err := http.NewRequest(http.MethodGet, s.url+"/v1/jobs", nil)
	check(t, err)
	request.Header.Set("Authorization", "Bearer "+secret)
	response, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestHangUpReloadsAllOrNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write := func(files map[string]string) {
		for name, content := range files {
			check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		}
	}
	const secure, tokens = "tls_cert: cert\ntls_key: key\n", "tokens: [{name: a, role: admin, secret_file: secret}]\n"
	old, next := newIdentity(t), newIdentity(t)
	write(map[string]string{"c.yaml": secure + tokens + "queue: easy\nremember: 1h", "cert": old.cert, "key": old.key, "secret": "old"})
	s := start(t, "--memory", "--remember=2h", "--config", filepath.Join(dir, "c.yaml"))

	good := map[string]string{"c.yaml": secure + tokens + "queue: fcfs\nremember: 3h", "cert": next.cert, "key": next.key, "secret": "new"}
	for i, bad := range []map[string]string{
		{"c.yaml": "tokens: ["},
		{"c.yaml": ""},
		{"c.yaml": secure},
		{"c.yaml": tokens},
		{"c.yaml": secure + tokens + "tls_ca: absent"},
		{"secret": ""},
		{"key": old.key},
	} {
		write(good)
		write(bad)
		s.signal(syscall.SIGHUP)
		s.awaitLog(t, "the settings were not reloaded", i+1)
		if kept, early := s.statusFor(t, old, "old"), s.statusFor(t, old, "new"); kept != http.StatusOK || early != http.StatusUnauthorized {
			t.Errorf("after %q, the old token gets %d and the new one %d", bad, kept, early)
		}
	}

	write(good)
	s.signal(syscall.SIGHUP)
	s.awaitLog(t, "the settings were reloaded", 1)
	if added, removed := s.statusFor(t, next, "new"), s.statusFor(t, next, "old"); added != http.StatusOK || removed != http.StatusUnauthorized {
		t.Errorf("with the new certificate, the new token gets %d and the old one %d", added, removed)
	}
	if !strings.Contains(s.log.String(), `only with a restart" keys=[queue]`) {
		t.Error("the log does not name queue, and it alone, as needing a restart")
	}
	s.stop(t)
}
