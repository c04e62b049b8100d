package config

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/load"
	"github.com/slotwise/slotwise/internal/agent"
	"github.com/slotwise/slotwise/internal/daemon/history"
	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/flux"
	"github.com/slotwise/slotwise/internal/format/document"
	"github.com/slotwise/slotwise/internal/format/timespan"
	"github.com/slotwise/slotwise/internal/qos"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/scheduler/fleet/strategy"
	"github.com/slotwise/slotwise/internal/store/etcd"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/slots"
	"github.com/slotwise/slotwise/traverser"
)

// setting is one flag, and the key of the same name with underscores for hyphens.
type setting struct {
	name, kind, initial, usage string
	// parse takes a flag's text or a scalar. It is nil if only a file can hold the setting.
	parse func(text string) error
	// read, if set, takes the file's value in place of parse. Relative paths start from dir.
	read func(n *document.Node, dir string) error
	// words is all the values that it takes, if they are few.
	words []string
	// private says that a user may put a password in it by mistake, so no error may quote it whole.
	private bool
}

func (s setting) key() string { return strings.ReplaceAll(s.name, "-", "_") }

const kindBool = "bool" // pflag's help shows no value for this one

// settings is the one list of all that can be set, each bound to its field of c.
func (c *Config) settings() []setting {
	s, w, l := &c.Scheduler, &c.Scheduler.Workers, &c.Limits
	graphs, jobs := graph.DefaultLimits(), jobspec.DefaultLimits()
	return []setting{
		path(&c.Graph, "graph", "FILE", "the machine (default: the store's own, or else the embedded tiny one)"),
		choice(&c.GraphFormat, "graph-format", "", "its format, if not to be recognised", load.Formats()...),
		path(&c.Data, "data", "DIR", "keep the store in this folder (default: slotwise in the user's state folder)"),
		{name: "etcd", kind: "URLS", usage: "keep the store in etcd, and share it with standbys; separate URLs with commas",
			parse: c.parseEndpoints, read: c.readEndpoints, private: true},
		boolean(&c.Memory, "memory", "store nothing"),
		optionalDuration(&c.History.Age, "history-age", "400d", "how long ended jobs and drains are kept; 0 for not at all"),
		count(&c.History.Bytes, "history-bytes", history.DefaultBytes, "how much of them is kept, as stored; the oldest go first"),
		boolean(&c.Flux.On, "flux", "be the scheduler of the Flux instance at FLUX_URI, which gives the machine and is the store"),
		named(&c.Flux.URI, "flux-uri", "", "the same, for the instance whose broker of rank 0 is at this local://PATH", fluxURI),
		duration(&c.Flux.Patience, "flux-patience", "", "exit when the broker has been gone for this long (default: never)"),
		count(&c.Flux.MessageBytes, "flux-max-message-bytes", flux.DefaultMessageBytes, "the size of a message from the broker"),

		{name: "listen", kind: "HOST:PORT", initial: "127.0.0.1:8080", usage: "the address; any but loopback needs tokens", parse: c.parseAddress},
		{name: "advertise", kind: "URL", usage: "where standbys and started workers reach this server (default: the address)", parse: c.parseAdvertise, private: true},
		{name: "tokens", read: c.readTokens},
		path(&c.tokensFile, "tokens-file", "FILE", "a YAML list of tokens, each with name, role and secret"),
		path(&c.TLSCert, "tls-cert", "FILE", "serve HTTPS with this PEM certificate"),
		path(&c.TLSKey, "tls-key", "FILE", "its private key"),
		path(&c.TLSCA, "tls-ca", "FILE", "the authorities by which a standby knows the leader (default: the system's)"),

		named(&c.Etcd.Prefix, "etcd-prefix", etcd.DefaultPrefix, "starts every key in etcd", nonEmpty),
		duration(&c.Etcd.TTL, "etcd-ttl", etcd.DefaultTTL.String(), "how long a silent leader stays in office"),
		path(&c.Etcd.CAFile, "etcd-ca", "FILE", "the authorities by which etcd is known (default: the system's)"),
		path(&c.Etcd.CertFile, "etcd-cert", "FILE", "the client certificate for etcd"),
		path(&c.Etcd.KeyFile, "etcd-key", "FILE", "its private key"),
		named(&c.Etcd.User, "etcd-user", "", "the user, if etcd has authentication turned on", nonEmpty),
		path(&c.Etcd.PasswordFile, "etcd-password-file", "FILE", "holds that user's password"),

		listed(&s.Matching.Policy, "policy", policy.Default, "the match policy", policy.Names(), policy.Named),
		listed(&s.Matching.Rules, "rules", "full", "how much of the jobspec language is honoured", []string{"simple", "flexible", "full"}, traverser.ParseRules),
		choice(&s.Matching.Alternatives, "alternatives", "pack", "the selector for jobs that name none", policy.SelectorNames()...),
		named(&s.Matching.Subsystem, "subsystem", graph.Containment, "the edges that matching follows", nonEmpty),
		choice(&s.Queue, "queue", string(scheduler.EASY), "the queue policy", queuePolicies...),
		count(&s.Reservations, "reservation-depth", 64, "under hybrid, how many of the first waiting requests no other may delay"),
		count(&s.Depth, "queue-depth", 1000, "how many waiting requests have a reason and an estimated start"),
		count(&s.Lookahead, "lookahead", 1000, "how many matches a backfill pass tries before it lets commands in"),
		timeout(&s.Timeout, "request-timeout", "5m", "how long a queued request waits unless it says otherwise, or none"),
		timeout(&s.BatchTimeout, "batch-timeout", "5m", "how long a batch request may be unfulfillable, or none"),
		duration(&s.Remember, "remember", "5m", "how long finished requests and idempotency keys are kept"),

		{name: "queues", read: c.readQueues},
		{name: "owners", read: c.readOwners},
		{name: "fair-share", read: c.readFairShare},
		grace(&s.PreemptGrace, "preempt-grace", "preempt jobs that allow it, this long after their warning (default: none is preempted)"),
		grace(&s.OverdueGrace, "overdue-grace", "end a job this long after its time (default: it stays until it is freed)"),

		{name: "catalogue", read: c.readCatalogue},
		listed(&w.Strategy, "strategy", "first_fit", "how slots are placed on workers", []string{"first_fit", "best_fit", "optimal"}, strategy.Named),
		choice(&w.Policy.Mode, "mode", string(slots.BalanceNone), "which worker a slot goes to", slots.BalanceNone, slots.BalanceSlots, slots.BalanceMinResources, slots.BalanceTasks),
		boolean(&w.Policy.CountAllJobs, "count-all-jobs", "in mode tasks, count the tasks of every job"),
		profile(&w.Policy.Minimum, "minimum", "start workers until they sum to this, as cpu_milli=4000,memory_mib=8192"),
		profile(&w.Policy.Maximum, "maximum", "start no worker that takes their sum past this"),
		number(&w.Policy.Redundancy, "redundancy", 0, 0, "how many workers' worth of room is kept free"),
		duration(&w.HeartbeatTimeout, "heartbeat-timeout", "50s", "a worker that is silent for this long is lost"),
		duration(&w.StartTimeout, "start-timeout", "5m", "how long a started worker has to register"),
		duration(&w.IdleTimeout, "worker-idle-timeout", "30s", "a started worker that is idle for this long is stopped"),
		duration(&w.ClaimAfter, "claim-after", "30s", "a request that has waited this long has a worker emptied for it"),
		optionalDuration(&w.Quiet, "quiet", "20ms", "how long a job must ask for nothing more before it is placed; 0 for no wait"),
		count(&c.Provision.Concurrency, "start-concurrency", 16, "how many workers may be starting at once, and likewise stopping"),
		duration(&c.Provision.Patience, "start-patience", "1m", "for a worker that an earlier leader started to register, before it is started anew"),
		duration(&c.Commands.StopTimeout, "stop-timeout", "1m", "for a stop command to finish"),
		duration(&c.Commands.Grace, "stop-grace", "10s", "between SIGTERM and SIGKILL for a command"),
		duration(&c.Provision.Retry, "stop-retry", "1s", "before a failed stop is tried again; it doubles each time"),
		{name: "qos", read: func(n *document.Node, _ string) (err error) {
			c.QoS, err = qos.ReadConfig(n)
			return err
		}},

		count(&c.Jobspec.Bytes, "max-jobspec-bytes", jobs.Bytes, "the size of a jobspec"),
		count(&c.Jobspec.Levels, "max-jobspec-levels", jobs.Levels, "the depth of a jobspec"),
		count(&c.Jobspec.Requests, "max-jobspec-requests", jobs.Requests, "the requests in a jobspec, with aliases expanded"),
		count(&s.Graph.Vertices, "max-vertices", graphs.Vertices, "the size of the graph"),
		count(&s.Graph.Levels, "max-graph-levels", graphs.Levels, "the depth of the graph"),
		count(&s.Matching.Variants, "max-variants", 1000, "the forms that xor_slots give one job"),
		count(&s.Matching.Steps, "max-steps", 200_000_000, "the search among alternatives, for each match"),
		count(&s.MaxWaiting, "max-waiting", 1_000_000, "waiting requests"),
		count(&w.MaxWorkers, "max-workers", 100_000, "workers"),
		count(&c.MaxPending, "max-pending", service.DefaultMaxPending, "commands in progress"),
		count(&l.BodyBytes, "max-body-bytes", 1<<20, "the size of a JSON body"),
		count(&l.DocumentBytes, "max-document-bytes", 64<<20, "the size of a JGF document"),
		derived(count(&l.BufferBytes, "max-buffer-bytes", 0, "the size of all bodies in hand (default: 4 times the largest allowed)")),
		count(&l.InFlight, "max-in-flight", 4096, "requests in progress, watchers apart"),
		count(&l.Watchers, "max-watchers", 10_000, "long polls and event streams"),
		count(&l.Parsers, "max-parsers", 1, "large bodies being parsed, plans being balanced, and finds"),
		duration(&l.ParseWait, "parse-wait", "5s", "how long a request waits for its turn at that"),
		duration(&l.ReadTimeout, "read-timeout", "1m", "for a client to send a whole body"),
		duration(&l.WriteTimeout, "write-timeout", "30s", "for a client to take each 64 KiB of an answer"),
		duration(&l.KeepAlive, "keep-alive", "15s", "between comments on a quiet event stream"),
		duration(&c.Timeouts.Header, "header-timeout", "10s", "for a client to send a request's header"),
		duration(&c.Timeouts.Idle, "idle-timeout", "2m", "how long an unused connection is kept"),
		duration(&c.Timeouts.Shutdown, "shutdown-timeout", "10s", "for requests in progress to finish at shutdown"),

		table(&c.LogLevel, "log-level", "info", "the least that is logged", []string{"debug", "info", "warn", "error"},
			slog.LevelDebug, slog.LevelInfo, slog.LevelWarn, slog.LevelError),
		table(&c.LogJSON, "log-format", "text", "the form of the log", []string{"text", "json"}, false, true),
	}
}

// derived marks a setting whose default follows from others.
func derived(s setting) setting {
	s.initial = ""
	return s
}

func named[T any](field *T, name, initial, usage string, lookUp func(string) (T, error)) setting {
	return setting{name: name, kind: "NAME", initial: initial, usage: usage, parse: func(text string) (err error) {
		*field, err = lookUp(text)
		return err
	}}
}

// listed is a setting whose help and completion offer some words.
func listed[T any](field *T, name, initial, usage string, words []string, lookUp func(string) (T, error)) setting {
	s := named(field, name, initial, usage+": "+strings.Join(words, ", "), lookUp)
	s.words = words
	return s
}

func nonEmpty(text string) (string, error) {
	if text == "" {
		return "", errors.New("it is empty; give a value, or leave it out")
	}
	return text, nil
}

// table is a setting that takes one of some words, each of which stands for a value.
func table[T any](field *T, name, initial, usage string, words []string, values ...T) setting {
	return listed(field, name, initial, usage, words, func(text string) (value T, err error) {
		if i := slices.Index(words, text); i >= 0 {
			return values[i], nil
		}
		return value, fmt.Errorf("%q is none of %s", text, strings.Join(words, ", "))
	})
}

func choice[T ~string](field *T, name, initial, usage string, values ...T) setting {
	words := make([]string, len(values))
	for i, v := range values {
		words[i] = string(v)
	}
	return table(field, name, initial, usage, words, values...)
}

func boolean(field *bool, name, usage string) setting {
	s := table(field, name, "", usage, []string{"true", "false"}, true, false)
	s.kind, s.usage, s.read = kindBool, usage, func(n *document.Node, _ string) (err error) {
		*field, err = n.Bool()
		return err
	}
	return s
}

// count is a number from 1, as 0 would quietly stand for the default.
func count[T int | int64](field *T, name string, initial T, usage string) setting {
	return number(field, name, initial, 1, usage)
}

func number[T int | int64](field *T, name string, initial, least T, usage string) setting {
	parse := func(text string) error {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || int64(T(n)) != n || T(n) < least || n > math.MaxInt64/4 {
			return fmt.Errorf("got %q; give a whole number from %d", text, least)
		}
		*field = T(n)
		return nil
	}
	return setting{name: name, kind: "N", initial: fmt.Sprint(initial), usage: usage, parse: parse, read: func(n *document.Node, _ string) error {
		value, err := n.Int()
		if err != nil {
			return err
		}
		return parse(strconv.FormatInt(value, 10))
	}}
}

func duration(field *time.Duration, name, initial, usage string) setting {
	s := named(field, name, initial, usage, parseDuration)
	s.kind = "DURATION"
	return s
}

func parseDuration(text string) (time.Duration, error) {
	d, err := timespan.Parse(text)
	if err != nil || d < time.Millisecond {
		return 0, fmt.Errorf("got %q; give a time of at least 1ms with its unit, such as 30s, 5m or 1d", text)
	}
	return d, nil
}

// optionalDuration is a duration that 0 turns off. It is then negative, as a zero field stands for the default.
func optionalDuration(field *time.Duration, name, initial, usage string) setting {
	s := named(field, name, initial, usage, func(text string) (time.Duration, error) {
		if d, err := timespan.Parse(text); err == nil && d == 0 {
			return -1, nil
		}
		return parseDuration(text)
	})
	s.kind = "DURATION"
	return s
}

func path(field *string, name, kind, usage string) setting {
	return setting{name: name, kind: kind, usage: usage, parse: func(text string) error { return parsePath(field, text) },
		read: func(n *document.Node, dir string) (err error) {
			*field, err = readPath(n, dir)
			return err
		}}
}

func parsePath(field *string, text string) (err error) {
	*field, err = nonEmpty(text)
	return err
}

func profile(field *slots.Profile, name, usage string) setting {
	return setting{name: name, kind: "AMOUNTS", usage: usage, parse: func(text string) (err error) {
		*field, err = agent.ParseAmounts(text)
		return err
	}, read: func(n *document.Node, _ string) (err error) {
		*field, err = readProfile(n)
		return err
	}}
}

func (c *Config) parseAddress(text string) error {
	_, port, err := net.SplitHostPort(text)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return fmt.Errorf("got %q; give HOST:PORT, such as 127.0.0.1:8080", text)
	}
	c.Listen = text
	return nil
}

func (c *Config) parseAdvertise(text string) error {
	text = strings.TrimSuffix(text, "/")
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || *u != (url.URL{Scheme: u.Scheme, Host: u.Host}) {
		return errors.New("give a URL with no user and no path, such as https://host1:8080")
	}
	c.Etcd.Advertise = text
	return nil
}

func (c *Config) parseEndpoints(text string) error {
	c.Etcd.Endpoints = nil
	for endpoint := range strings.SplitSeq(text, ",") {
		endpoint = strings.TrimSpace(endpoint)
		if endpoint == "" {
			return errors.New("one of them is empty; give URLs, separated by commas")
		}
		c.Etcd.Endpoints = append(c.Etcd.Endpoints, endpoint)
	}
	return nil
}
