// Package config reads the service's settings from one YAML file and from flags, which override it.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/slotwise/slotwise/internal/daemon/history"
	"github.com/slotwise/slotwise/internal/daemon/provision"
	"github.com/slotwise/slotwise/internal/format/document"
	"github.com/slotwise/slotwise/internal/httpapi/server"
	"github.com/slotwise/slotwise/internal/qos"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/store/etcd"
	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/jobspec"
)

// Config is all that an operator chooses.
type Config struct {
	Graph, GraphFormat string // no file means the store's own, or else the embedded machine

	// Exactly one of Data, Etcd.Endpoints and Memory is set.
	Data   string
	Etcd   etcd.Config // with no Advertise, it is the address that is listened on
	Memory bool

	History history.Retention
	Flux    Flux // implies Memory

	Listen                 string
	TLSCert, TLSKey, TLSCA string
	Tokens                 []server.Token
	Timeouts               Timeouts
	Limits                 server.Limits

	Scheduler  scheduler.Config
	Jobspec    jobspec.Limits
	MaxPending int
	Commands   provision.CommandOptions // with those of the catalogue's types that have a start command
	Provision  provision.Options
	QoS        qos.Config

	LogLevel slog.Level
	LogJSON  bool

	tokensFile string
	flags      *Flags            // that it was loaded from
	written    map[string]string // the values in the file that no flag overrides, by key
}

// Timeouts bound how long a client may take.
type Timeouts struct{ Header, Idle, Shutdown time.Duration }

// Flags is the command line's share of a Config.
type Flags struct {
	file  string
	given map[string]string // by the setting's name
}

// AddFlags adds --config, and a flag for each setting that has one, or only for those that are named.
func AddFlags(set *pflag.FlagSet, only ...string) *Flags {
	f := &Flags{given: map[string]string{}}
	set.SortFlags = false
	set.Var(&flagValue{kind: "FILE", set: func(text string) error { return parsePath(&f.file, text) }},
		"config", "read the settings from this YAML file; flags override it")
	for _, s := range new(Config).settings() {
		if s.parse == nil || len(only) > 0 && !slices.Contains(only, s.name) {
			continue
		}
		flag := set.VarPF(&flagValue{s.kind, s.initial, func(text string) error {
			f.given[s.name] = text
			if s.private {
				return nil // pflag would quote the value, so Load checks it
			}
			return s.parse(text) // into a spare Config, only to refuse it at once
		}}, s.name, "", s.usage)
		if s.kind == kindBool {
			flag.NoOptDefVal, flag.DefValue = "true", "false"
		}
	}
	return f
}

// Choices returns the values of each flag that has a fixed few.
func Choices() map[string][]string {
	choices := map[string][]string{}
	for _, s := range new(Config).settings() {
		if s.words != nil && s.kind != kindBool {
			choices[s.name] = s.words
		}
	}
	return choices
}

type flagValue struct {
	kind, initial string
	set           func(string) error
}

func (v *flagValue) Type() string          { return v.kind }
func (v *flagValue) String() string        { return v.initial }
func (v *flagValue) Set(text string) error { return v.set(text) }

// File returns the value of --config, or "".
func (f *Flags) File() string { return f.file }

func (f *Flags) has(name string) bool {
	_, ok := f.given[name]
	return ok
}

// Load returns the checked settings: the defaults, then the file's, then the flags'.
func (f *Flags) Load() (*Config, error) {
	c := &Config{QoS: qos.DefaultConfig(), flags: f, written: map[string]string{}}
	settings := c.settings()
	for _, s := range settings {
		if s.initial != "" {
			if err := s.parse(s.initial); err != nil {
				return nil, err
			}
		}
	}
	if f.file != "" {
		if err := readFile(f.file, func(root *document.Node, dir string) error { return c.readSettings(root, dir, settings) }); err != nil {
			return nil, err
		}
	}
	if f.has("data") || f.has("etcd") || f.has("memory") || f.given["flux"] == "true" || f.has("flux-uri") {
		c.Data, c.Etcd.Endpoints, c.Memory = "", nil, false
	}
	for _, s := range settings {
		if text, ok := f.given[s.name]; ok {
			if err := s.parse(text); err != nil {
				return nil, fmt.Errorf("--%s: %w", s.name, err)
			}
			delete(c.written, s.key())
		}
	}
	if c.tokensFile != "" {
		if err := readFile(c.tokensFile, c.readTokens); err != nil {
			return nil, err
		}
	}
	if err := c.chooseStore(); err != nil {
		return nil, err
	}
	return c, nil
}

// Reread loads the same flags again, with what the files hold now.
func (c *Config) Reread() (*Config, error) { return c.flags.Load() }

// ChangedKeys lists the keys that are written differently in the file of another Config.
func (c *Config) ChangedKeys(other *Config) (keys []string) {
	for _, s := range c.settings() {
		if c.written[s.key()] != other.written[s.key()] {
			keys = append(keys, s.key())
		}
	}
	return keys
}

var fileLimits = document.Limits{Bytes: 1 << 20, Depth: 16}

// readBounded reads one byte past the limit, so that a device or a huge file is found to be too large.
func readBounded(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, int64(fileLimits.Bytes)+1))
}

// readFile passes a document to read, with the folder from which its relative paths start.
func readFile(path string, read func(root *document.Node, dir string) error) error {
	data, err := readBounded(path)
	if err != nil {
		return err
	}
	root, err := document.Parse(data, fileLimits)
	if err == nil {
		err = read(&root, filepath.Dir(path))
	} else {
		err = withoutSecret(err, data)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// secretKey finds a token's secret, a password, or a URL that has one.
var secretKey = regexp.MustCompile(`(\bsecret|password)["']?\s*:|:\S*@`)

// withoutSecret replaces the parser's words, which may quote the text, if they are about a line with a secret.
func withoutSecret(err error, data []byte) error {
	data, _ = text.Decode(data) // if this fails, the error names no line
	lines := strings.Split(string(data), "\n")
	if e, ok := errors.AsType[*document.Error](err); ok && e.Line > 0 && e.Line <= len(lines) && secretKey.MatchString(lines[e.Line-1]) {
		return &document.Error{Line: e.Line, Err: errors.New("invalid YAML; check the indentation, give each key once, and put the secret in single quotes")}
	}
	return err
}

func (c *Config) chooseStore() error {
	if !c.Given("flux") && c.Flux.URI != "" {
		c.Flux.On = true
	}
	if c.Flux.On {
		return c.checkFlux()
	}
	onDisk, onEtcd := c.Data != "", len(c.Etcd.Endpoints) > 0
	switch {
	case onDisk && onEtcd, c.Memory && (onDisk || onEtcd):
		return errors.New("choose only one of data, etcd and memory")
	case onDisk || onEtcd || c.Memory:
		return nil
	}
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) { // its specification says to ignore a relative one
		home, err := os.UserHomeDir()
		if err != nil {
			return fmt.Errorf("there is no default folder for the store (%w); give one with --data", err)
		}
		state = filepath.Join(home, ".local", "state")
	}
	c.Data = filepath.Join(state, "slotwise")
	return nil
}

// CheckNetwork refuses settings with which a server would be open to all, or could not be reached.
func (c *Config) CheckNetwork() error {
	host, _, _ := net.SplitHostPort(c.Listen) // parseAddress has checked it
	ip, _ := netip.ParseAddr(host)
	switch {
	case len(c.Tokens) == 0 && !ip.IsLoopback() && !strings.EqualFold(host, "localhost"):
		return fmt.Errorf("%q is not a loopback address, so the service needs tokens; give them with --tokens-file or in the configuration", c.Listen)
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("TLS needs both --tls-cert and --tls-key")
	case len(c.Etcd.Endpoints) > 0 && c.Etcd.Advertise == "" && (host == "" || ip.IsUnspecified()):
		return fmt.Errorf("the other servers cannot reach this one at %q; give its URL with --advertise", c.Listen)
	}
	return nil
}

// URL returns where a server that listens on an address is reached.
func (c *Config) URL(address net.Addr) string {
	u := url.URL{Scheme: "http", Host: address.String()}
	if c.TLSCert != "" {
		u.Scheme = "https"
	}
	return u.String()
}

// Advertised returns the URL that other servers and started workers are given.
func (c *Config) Advertised(address net.Addr) string { return cmp.Or(c.Etcd.Advertise, c.URL(address)) }

// Logger returns the log that was asked for.
func (c *Config) Logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	if c.LogJSON {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
