package etcd

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
)

// The defaults of Config.
const (
	DefaultPrefix = "/slotwise/"
	DefaultTTL    = 4 * time.Second
)

// Config says where the store is, and who this process is.
type Config struct {
	// Endpoints are the URLs of etcd's members, all http or all https. A bare HOST:PORT is https if a
	// TLS file is given, and otherwise http.
	Endpoints []string
	// Prefix starts every key, and gains a final slash if it has none. Services that share one share a store.
	Prefix string
	// Advertise is what Leader tells the others while this process leads.
	Advertise string
	// TTL is how long a silent leader stays in office, in whole seconds. etcd raises one that is too short
	// for its own elections.
	TTL time.Duration
	// CAFile holds the authorities to trust in place of the system's. CertFile and KeyFile identify this client.
	CAFile, CertFile, KeyFile string
	// User and PasswordFile are for an etcd that has authentication turned on.
	User, PasswordFile string
	// Logger hears of faults that are waited out. It may be nil.
	Logger *slog.Logger
}

// A ConfigError is Connect's refusal of a Config, or of a file that it names.
type ConfigError struct{ Err error }

func (e *ConfigError) Error() string { return "etcd: " + e.Err.Error() }
func (e *ConfigError) Unwrap() error { return e.Err }

// login checks the user and the password, and returns nil if there are none. No error quotes what may be a password.
func (c Config) login() (*login, error) {
	switch {
	case slices.ContainsFunc(c.Endpoints, func(endpoint string) bool { return strings.Contains(endpoint, "@") }):
		return nil, errors.New("an endpoint has a user or a password in it; give them with --etcd-user and --etcd-password-file")
	case strings.Contains(c.User, ":"):
		return nil, errors.New("the user has a colon; give the name alone, and the password with --etcd-password-file")
	case (c.User == "") != (c.PasswordFile == ""):
		return nil, errors.New("a user and a password file must be given together")
	case c.User == "":
		return nil, nil
	}
	_, err := readPassword(c.PasswordFile)
	return &login{user: c.User, passwordFile: c.PasswordFile}, err
}

// security checks the endpoints, and returns the TLS settings for them, or nil.
func (c Config) security() (*tls.Config, error) {
	if len(c.Endpoints) == 0 {
		return nil, errors.New("no endpoint is given")
	}
	usualScheme, secure := "http://", strings.HasPrefix(c.Endpoints[0], "https://")
	if c.CAFile+c.CertFile+c.KeyFile != "" {
		usualScheme, secure = "https://", true
	}
	for _, endpoint := range c.Endpoints {
		full := endpoint
		if !strings.Contains(endpoint, "://") {
			full = usualScheme + endpoint
		}
		u, err := url.Parse(full)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Port() == "" || u.Scheme+"://"+u.Host != strings.TrimSuffix(full, "/") {
			return nil, fmt.Errorf("endpoint %q is not of the form http://HOST:PORT or https://HOST:PORT", endpoint)
		}
		if secure != (u.Scheme == "https") {
			return nil, fmt.Errorf("endpoint %q differs from the other settings; use https for all endpoints, or http for all and no TLS files", endpoint)
		}
	}
	if !secure {
		return nil, nil
	}
	if (c.CertFile == "") != (c.KeyFile == "") {
		return nil, errors.New("a client certificate and its key must be given together")
	}
	return transport.TLSInfo{TrustedCAFile: c.CAFile, CertFile: c.CertFile, KeyFile: c.KeyFile}.ClientConfig()
}
