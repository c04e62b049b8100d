package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/text"
)

// Role says what a token may do.
type Role string

// Each role may do all that those before it may.
const (
	public Role = ""
	Read   Role = "read"   // look at everything
	Submit Role = "submit" // make jobs, requests, workers and dataflows, and change its own
	Admin  Role = "admin"  // change anyone's, change the machine, and take backups
)

func (r Role) rank() int { return slices.Index([]Role{public, Read, Submit, Admin}, r) }

// Token is a bearer token. Its name owns what is made with it, so two may share a name while a
// secret is being replaced.
type Token struct {
	Name, Secret string
	Role         Role
}

// credential is a token with its secret hashed, so that comparing tells nothing of its length.
type credential struct {
	name string
	role Role
	hash [sha256.Size]byte
}

func credentials(tokens []Token) ([]credential, error) {
	var list []credential
	for i, t := range tokens {
		hash := sha256.Sum256([]byte(t.Secret))
		switch {
		case t.Name == "" || t.Name == "*":
			return nil, fmt.Errorf("token %d needs a name, other than *", i+1)
		case t.Secret == "" || strings.ContainsFunc(t.Secret, func(r rune) bool { return r <= ' ' || r > '~' }):
			return nil, fmt.Errorf("token %q needs a secret of printable ASCII, with no spaces", t.Name)
		case t.Role.rank() < Read.rank():
			return nil, fmt.Errorf("token %q has the role %q; use read, submit or admin", t.Name, t.Role)
		case slices.ContainsFunc(list, func(c credential) bool { return c.hash == hash }):
			return nil, fmt.Errorf("token %q has the secret of an earlier one; give each its own", t.Name)
		}
		list = append(list, credential{t.Name, t.Role, hash})
	}
	return list, nil
}

// Access is whom a server admits, and whom it trusts as the leader.
type Access struct {
	tokens    []credential
	transport *http.Transport // to the leader
}

// NewAccess checks tokens and roots, which are as in [Options].
func NewAccess(tokens []Token, roots *x509.CertPool) (*Access, error) {
	list, err := credentials(tokens)
	if err != nil {
		return nil, err
	}
	return &Access{list, newTransport(roots)}, nil
}

// SetAccess applies to new requests, and to event streams before they next send. Other requests finish as they were admitted.
func (s *Server) SetAccess(a *Access) { s.access.Swap(a).transport.CloseIdleConnections() }

// admit notes who is calling, and refuses them if they lack a role.
func (s *Server) admit(c *call, need Role) error {
	tokens := s.access.Load().tokens
	if len(tokens) == 0 {
		c.actor, c.role = scheduler.Actor{Admin: true}, Admin
		return checkLocal(c)
	} else if need == public {
		return nil
	}
	scheme, secret, _ := strings.Cut(c.r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return failf(api.CodeUnauthorized, `this needs a token; send "Authorization: Bearer TOKEN"`)
	}
	hash, found := sha256.Sum256([]byte(strings.TrimSpace(secret))), -1
	for i := range tokens {
		found = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(hash[:], tokens[i].hash[:]), i, found)
	}
	if found < 0 {
		return failf(api.CodeUnauthorized, "the token is not one of this service's")
	}
	token := tokens[found]
	c.actor, c.role = scheduler.Actor{Name: token.name, Admin: token.role == Admin}, token.role
	if token.role.rank() < need.rank() {
		return failf(api.CodeForbidden, "this needs the role %s, and token %q has %s", need, token.name, token.role)
	}
	return nil
}

func (s *Server) describeCaller(c *call) error {
	return c.reply(http.StatusOK, api.Caller{Name: c.actor.Name, Role: string(c.role), Flux: s.inFlux()})
}

// checkLocal keeps web pages away from a service that has no tokens. A page can reach loopback
// under a name of its own, which shows in Host, or by a request across sites, which shows in Origin.
func checkLocal(c *call) error {
	own := url.URL{Host: c.r.Host}
	if !isLoopback(own.Hostname()) {
		return failf(api.CodeForbidden, "the host %q is not a loopback name; to be reached by another, the service needs tokens", text.Excerpt(c.r.Host))
	}
	for _, origin := range c.r.Header["Origin"] {
		if u, err := url.Parse(origin); err != nil || !isLoopback(u.Hostname()) || u.Port() != own.Port() {
			return failf(api.CodeForbidden, "the origin %q is not this service's own page", text.Excerpt(origin))
		}
	}
	return checkSite(c.r)
}

// checkSite refuses what a browser sends for another site, but for following a link to the page.
func checkSite(r *http.Request) error {
	site := r.Header.Get("Sec-Fetch-Site")
	if site == "" || site == "same-origin" || site == "none" || r.Method == http.MethodGet && r.URL.Path == "/" {
		return nil
	}
	return failf(api.CodeForbidden, "the request comes from another site's page")
}

func isLoopback(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback()
	}
	return strings.EqualFold(strings.TrimSuffix(host, "."), "localhost")
}
