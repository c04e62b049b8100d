package daemon

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/slotwise/slotwise/internal/daemon/config"
	"github.com/slotwise/slotwise/internal/httpapi/client"
	"github.com/slotwise/slotwise/internal/httpapi/server"
)

// A reloadable is some settings that can change while the server runs.
type reloadable struct {
	keys []string
	// prepare does all that can fail, and changes nothing. It returns what puts the new settings in force.
	prepare func(n *node, next *config.Config) (apply func(), err error)
}

var reloadables = []reloadable{
	{[]string{"tokens", "tokens_file", "tls_ca"}, (*node).prepareAccess},
	{[]string{"tls_cert", "tls_key"}, (*node).prepareCertificate},
	{[]string{"queues", "owners", "fair_share", "preempt_grace", "overdue_grace"}, (*node).prepareSharing},
}

// reloadOn reloads the settings at each signal, until ctx ends.
func (n *node) reloadOn(ctx context.Context, signals <-chan os.Signal) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
			if err := n.reload(); err != nil {
				n.log.Error("the settings were not reloaded, and stay as they were", "error", err)
			}
		}
	}
}

func (n *node) reload() error {
	next, err := n.config.Reread()
	if err != nil {
		return err
	}
	if err := n.apply(next); err != nil {
		return err
	}
	ignored := slices.DeleteFunc(n.config.ChangedKeys(next), func(key string) bool {
		return slices.ContainsFunc(reloadables, func(r reloadable) bool { return slices.Contains(r.keys, key) })
	})
	if len(ignored) > 0 {
		n.log.Warn("some settings change only with a restart", "keys", ignored)
	}
	n.log.Info("the settings were reloaded")
	return nil
}

// apply puts all of the reloadables in force, or none. The start goes this way too.
func (n *node) apply(next *config.Config) error {
	var changes []func()
	for _, r := range reloadables {
		change, err := r.prepare(n, next)
		if err != nil {
			return err
		}
		changes = append(changes, change)
	}
	for _, change := range changes {
		change()
	}
	return nil
}

func (n *node) prepareAccess(next *config.Config) (apply func(), err error) {
	// A file that was saved half way must not open the service to everyone.
	if n.hasTokens && len(next.Tokens) == 0 {
		return nil, errors.New("no tokens are left, so everyone would be an admin; restart the server if that is meant")
	}
	var roots *x509.CertPool
	if next.TLSCA != "" {
		roots, err = client.ReadRoots(next.TLSCA)
		if err != nil {
			return nil, err
		}
	}
	access, err := server.NewAccess(next.Tokens, roots)
	if err != nil {
		return nil, err
	}
	return func() {
		n.handler.SetAccess(access)
		n.hasTokens = len(next.Tokens) > 0
	}, nil
}

func (n *node) prepareCertificate(next *config.Config) (apply func(), err error) {
	secure := n.config.TLSCert != ""
	if secure != (next.TLSCert != "") || secure != (next.TLSKey != "") {
		return nil, errors.New("tls_cert and tls_key go together, and only a restart turns TLS on or off")
	}
	if !secure {
		return func() {}, nil
	}
	pair, err := tls.LoadX509KeyPair(next.TLSCert, next.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("certificate %q with key %q: %w", next.TLSCert, next.TLSKey, err)
	}
	return func() { n.certificate.Store(&pair) }, nil
}
