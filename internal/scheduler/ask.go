package scheduler

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/slotwise/slotwise/internal/format/document"
	"github.com/slotwise/slotwise/internal/scheduler/fleet"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/slots"
)

// Ask is the checked body of a slot request: a jobspec, or an object in JSON or YAML, such as
//
//	{"job": "wordcount", "task": "map#3", "profile": {"cpu_milli": 500}, "locality": {...}}
//	{"bulk": [{"jobspec": {...}}, {"jobspec": "YAML text"}]}
//
// A null profile is a worker's default share, and "profiles" lists alternatives. The members of a
// bulk are all jobspecs or all profiles.
type Ask struct {
	source    []byte
	digest    string
	job       string // the dataflow job that it is part of, for sharing, locality and the gates
	task      string
	bulk      bool
	onWorkers bool // its members are profiles
	members   []member
}

// member is one slot of an Ask.
type member struct {
	spec     *jobspec.Jobspec // nil for a slot on a worker; members with the same text share one
	profiles []slots.Profile
	locality slots.Locality
	tasks    int
	class    string // of service
}

type memberJSON struct {
	Jobspec  *document.Node  `json:"jobspec,omitzero"`
	Profile  slots.Profile   `json:"profile,omitzero"`
	Profiles []slots.Profile `json:"profiles,omitzero"`
	Locality *slots.Locality `json:"locality,omitzero"`
	Tasks    int             `json:"tasks,omitzero"`
	Class    string          `json:"class,omitzero"`
}

type askJSON struct {
	memberJSON
	Job  string       `json:"job,omitzero"`
	Task string       `json:"task,omitzero"`
	Bulk []memberJSON `json:"bulk,omitzero"`
}

const (
	maxBulk         = 10_000
	maxAlternatives = 64
	maxTasks        = 1 << 30
	maxDepth        = 8100 // of lists and mappings: room for the deepest jobspec that any limits allow
	specName        = "jobspec"
)

// ParseAsk reads the body of a slot request, which it keeps. It needs no Scheduler, and so no lock.
func ParseAsk(body []byte, limits jobspec.Limits) (*Ask, error) {
	a := &Ask{source: body, digest: digestOf(body)}
	spec, err := limits.Parse(specName, body)
	if err == nil {
		a.members = []member{{spec: spec}}
		return a, checkSpec(spec)
	}
	// The caller has bounded the body's size, and each jobspec in it is held to the limits.
	root, parseErr := document.Parse(body, document.Limits{Bytes: max(len(body), jobspec.DefaultLimits().Bytes), Depth: maxDepth})
	if parseErr == nil && isObjectAsk(&root) {
		err = a.readObject(&root, limits)
	}
	if err != nil {
		return nil, &Error{Invalid, err}
	}
	return a, nil
}

// digestOf tells bodies apart. In JSON, spacing and the order of keys do not count.
func digestOf(body []byte) string {
	sum := sha256.Sum256(document.Canonical(body))
	return hex.EncodeToString(sum[:16])
}

// isObjectAsk tells a slot request from a jobspec that has a fault.
func isObjectAsk(root *document.Node) bool {
	found := false
	for i := range root.Len() {
		switch root.Child(i).Key {
		case "resources":
			return false
		case "jobspec", "profile", "profiles", "locality", "bulk":
			found = true
		}
	}
	return found
}

func (a *Ask) readObject(root *document.Node, limits jobspec.Limits) error {
	var object askJSON
	if err := (document.Decoder{Source: a.source, NullAmounts: true}).Decode(root, &object); err != nil {
		return fmt.Errorf("the request: %w", err)
	}
	a.job, a.task, a.bulk = object.Job, object.Task, object.Bulk != nil
	if err := errors.Join(checkText("the job", a.job, maxName), checkText("the task", a.task, maxName)); err != nil {
		return err
	}
	list, own := object.Bulk, object.memberJSON
	if !a.bulk {
		list = []memberJSON{own}
	} else if own.Jobspec != nil || own.Profile != nil || own.Profiles != nil || own.Locality != nil || own.Class != "" || len(list) == 0 || len(list) > maxBulk {
		return fmt.Errorf("a bulk has from 1 to the limit of %d members, and the jobspecs, profiles, locality and classes go inside them", maxBulk)
	}
	parsed := map[string]*jobspec.Jobspec{}
	for i, m := range list {
		read, err := m.read(limits, parsed)
		if err == nil && i > 0 && (read.spec == nil) != a.onWorkers {
			err = errors.New("the members of a bulk must be all jobspecs or all profiles")
		}
		if err != nil && a.bulk {
			return fmt.Errorf("bulk[%d]: %w", i, err)
		} else if err != nil {
			return err
		}
		a.members, a.onWorkers = append(a.members, read), read.spec == nil
	}
	return nil
}

// read checks a member. Jobspecs with the same text are parsed once, and kept in parsed.
func (m memberJSON) read(limits jobspec.Limits, parsed map[string]*jobspec.Jobspec) (read member, err error) {
	if m.Jobspec != nil {
		if m.Profile != nil || m.Profiles != nil || m.Locality != nil || m.Class != "" {
			return read, errors.New("a profile, locality and a class are for slots on workers, and do not go with a jobspec")
		}
		source := m.Jobspec.Embedded()
		read.spec = parsed[string(source)]
		if read.spec != nil {
			return read, nil
		}
		if m.Jobspec.Kind != document.Scalar {
			limits.Bytes = max(len(source), limits.Bytes) // writing it out again may have lengthened it
		}
		read.spec, err = limits.Parse(specName, source)
		if err != nil {
			return read, err
		}
		parsed[string(source)] = read.spec
		return read, checkSpec(read.spec)
	}
	read.profiles, read.tasks, read.class = m.Profiles, m.Tasks, m.Class
	switch {
	case m.Profile != nil && m.Profiles != nil:
		return read, errors.New(`give "profile" or "profiles", not both`)
	case m.Profiles != nil && len(m.Profiles) == 0 || len(m.Profiles) > maxAlternatives:
		return read, fmt.Errorf(`"profiles" lists from 1 to the limit of %d alternatives`, maxAlternatives)
	case m.Tasks < 0 || m.Tasks > maxTasks:
		return read, fmt.Errorf(`"tasks" is from 0 to %d`, maxTasks)
	case m.Profile != nil:
		read.profiles = []slots.Profile{m.Profile}
	}
	for _, p := range read.profiles {
		if err := p.Validate(); err != nil {
			return read, err
		}
	}
	if m.Locality != nil {
		read.locality = *m.Locality
	}
	return read, errors.Join(read.locality.Validate(), checkText("the class", m.Class, maxName))
}

// unreadAsk stands for a body of which nothing is known but how many slots it was granted.
func unreadAsk(source []byte, members int, onWorkers bool) *Ask {
	return &Ask{source: source, bulk: members > 1, onWorkers: onWorkers, members: make([]member, members)}
}

// specs returns the members' jobspecs, if they have any.
func (a *Ask) specs() (specs []*jobspec.Jobspec) {
	for _, m := range a.members {
		if m.spec != nil {
			specs = append(specs, m.spec)
		}
	}
	return specs
}

func (a *Ask) workerMembers() []fleet.Member {
	members := make([]fleet.Member, len(a.members))
	for i, m := range a.members {
		members[i] = fleet.Member{Profiles: m.profiles, Locality: m.locality, Class: m.class}
	}
	return members
}

// Spec returns the jobspec of an Ask that is one jobspec, or else nil.
func (a *Ask) Spec() *jobspec.Jobspec {
	if a.bulk {
		return nil
	}
	return a.members[0].spec
}

// Classes lists the classes of service that the members name.
func (a *Ask) Classes() (classes []string) {
	for _, m := range a.members {
		if m.class != "" {
			classes = append(classes, m.class)
		}
	}
	return classes
}

// AskFor returns the Ask for a jobspec that needs no storing, as in a simulator.
func AskFor(spec *jobspec.Jobspec) *Ask { return &Ask{members: []member{{spec: spec}}} }
