package etcd

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/testutil/etcdtest"
	"github.com/slotwise/slotwise/internal/testutil/storetest"
)

func TestBadConfig(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "ca.pem")
	for _, c := range []struct {
		config Config
		want   string
	}{
		{Config{}, "no endpoint"},
		{Config{Endpoints: []string{""}}, "not of the form"},
		{Config{Endpoints: []string{"127.0.0.1"}}, "not of the form"},
		{Config{Endpoints: []string{"ftp://127.0.0.1:1"}}, "not of the form"},
		{Config{Endpoints: []string{"http://127.0.0.1:1/v3"}}, "not of the form"},
		{Config{Endpoints: []string{"http://127.0.0.1:1", "https://127.0.0.1:1"}}, "https for all"},
		{Config{Endpoints: []string{"http://127.0.0.1:1"}, CAFile: missing}, "https for all"},
		{Config{Endpoints: []string{"https://127.0.0.1:1"}, CertFile: missing}, "together"},
		{Config{Endpoints: []string{"https://127.0.0.1:1"}, CAFile: missing}, "ca.pem"},
	} {
		if _, err := c.config.security(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want an error with %q", c.config, err, c.want)
		}
	}
	if _, err := Connect(t.Context(), Config{TTL: 1500 * time.Millisecond}); err == nil || !strings.Contains(err.Error(), "whole number") {
		t.Errorf("a TTL of 1.5 s: got %v", err)
	}
}

// certificate makes one that is its own authority, for both ends of a connection on loopback.
func certificate(t *testing.T) (certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	write := func(kind string, data []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}), 0o600))
		return path
	}
	return write("CERTIFICATE", cert), write("PRIVATE KEY", private)
}

func TestTLS(t *testing.T) {
	t.Parallel()
	cert, key := certificate(t)
	server := etcdtest.Start(t, "--cert-file="+cert, "--key-file="+key, "--trusted-ca-file="+cert, "--client-cert-auth")
	want := storetest.Contents{}
	for _, endpoint := range []string{server.Endpoint, server.Endpoint + "/", strings.TrimPrefix(server.Endpoint, "https://")} {
		term := lead(t, dial(t, Config{Endpoints: []string{endpoint}, CAFile: cert, CertFile: cert, KeyFile: key}))
		want.Commit(t, term, storetest.Put(endpoint, "x"))
		want.Check(t, term)
		must(t, term.Close())
	}

	stranger, _ := certificate(t)
	_, err := Connect(t.Context(), Config{Endpoints: []string{server.Endpoint}, TTL: time.Second, CAFile: stranger, CertFile: cert, KeyFile: key})
	if err == nil || !strings.Contains(err.Error(), "unknown authority") {
		t.Errorf("a server that is not trusted: got %v", err)
	}
}
