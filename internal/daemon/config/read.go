package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/daemon/provision"
	"github.com/slotwise/slotwise/internal/format/document"
	"github.com/slotwise/slotwise/internal/httpapi/server"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/scheduler/fleet/strategy"
	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/slots"
)

func (c *Config) readSettings(root *document.Node, dir string, settings []setting) error {
	if root.Kind == document.Null {
		return nil
	}
	for i := 0; root.Kind == document.Mapping && i < root.Len(); i++ {
		if m := root.Child(i); m.Kind != document.Null {
			c.written[m.Key] = strings.ReplaceAll(string(m.Embedded()), "\n", "")
		}
	}
	return readSection(root, dir, settings)
}

// readSection reads a mapping whose keys are those of some settings.
func readSection(section *document.Node, dir string, settings []setting) error {
	keys := make([]string, len(settings))
	for i, s := range settings {
		keys[i] = s.key()
	}
	return readMembers(section, keys, func(m *document.Node) error {
		s := settings[slices.Index(keys, m.Key)]
		if s.read != nil {
			return s.read(m, dir)
		}
		value, err := m.Text()
		if err != nil {
			return err
		}
		return s.parse(value)
	})
}

// readMembers visits the members of a mapping that may have only the known keys. A key with no
// value is left out, but must be known too: it is how a misspelt section begins.
func readMembers(n *document.Node, known []string, visit func(*document.Node) error) error {
	for i := 0; n.Kind == document.Mapping && i < n.Len(); i++ {
		if m := n.Child(i); !slices.Contains(known, m.Key) {
			return m.Blame(m.UnknownKey(known))
		}
	}
	return n.Members(visit)
}

func readPath(n *document.Node, dir string) (string, error) {
	path, err := n.Text()
	if err == nil {
		path, err = nonEmpty(path)
	}
	if err != nil || filepath.IsAbs(path) {
		return path, err
	}
	if strings.HasPrefix(path, "~") {
		return "", fmt.Errorf("the ~ of %q is not expanded here; write the path in full", path)
	}
	return filepath.Join(dir, path), nil
}

func readInt(n *document.Node) (int, error) {
	var value int
	err := number(&value, "", 0, 0, "").read(n, "")
	return value, err
}

func readTexts(list *document.Node) ([]string, error) {
	var texts []string
	err := list.Items(func(_ int, item *document.Node) error {
		value, err := item.Text()
		texts = append(texts, value)
		return err
	})
	return texts, err
}

func readProfile(n *document.Node) (slots.Profile, error) {
	p := slots.Profile{}
	if err := n.Members(func(m *document.Node) (err error) {
		p[m.Key], err = m.Int()
		return err
	}); err != nil {
		return nil, err
	}
	return p, p.Validate()
}

func (c *Config) readEndpoints(n *document.Node, _ string) error {
	urls, err := readTexts(n)
	if n.Kind == document.Scalar {
		urls = make([]string, 1)
		urls[0], err = n.Text()
	}
	if err != nil {
		return err
	}
	return c.parseEndpoints(strings.Join(urls, ","))
}

// readTokens adds a list of tokens. Its errors quote no value, as a misplaced one may be a secret.
func (c *Config) readTokens(list *document.Node, dir string) error {
	const shape = "give a list of tokens, each with name, role, and secret or secret_file"
	if list.Kind != document.List || list.Len() == 0 {
		return list.Blame(errors.New(shape))
	}
	return list.Items(func(_ int, item *document.Node) error {
		if item.Kind != document.Mapping || item.Len() != 3 || item.Get("name") == nil || item.Get("role") == nil ||
			item.Get("secret") == nil && item.Get("secret_file") == nil {
			return errors.New(shape)
		}
		var token server.Token
		if err := item.Members(func(m *document.Node) (err error) {
			switch m.Key {
			case "name":
				token.Name, err = m.Text()
			case "role":
				role, _ := m.Text()
				token.Role = server.Role(role)
				if !slices.Contains([]server.Role{server.Read, server.Submit, server.Admin}, token.Role) {
					err = errors.New("give read, submit or admin")
				}
			case "secret":
				token.Secret, err = m.Text()
				if err != nil {
					err = errors.New("give the secret as text, in quotes")
				}
			case "secret_file":
				token.Secret, err = readSecret(m, dir)
			}
			return err
		}); err != nil {
			return err
		}
		c.Tokens = append(c.Tokens, token)
		return nil
	})
}

func readSecret(n *document.Node, dir string) (string, error) {
	path, err := readPath(n, dir)
	if err != nil {
		return "", err
	}
	data, err := readBounded(path)
	if err != nil {
		return "", err
	}
	if len(data) > fileLimits.Bytes {
		return "", document.ErrTooLarge
	}
	data, err = text.Verbatim(data)
	return string(data), err
}

func (c *Config) readCatalogue(list *document.Node, dir string) error {
	workers := &c.Scheduler.Workers
	catalogue := &workers.Policy.Catalogue
	return list.Items(func(_ int, item *document.Node) error {
		var commands provision.TypeCommands
		var spec string
		kind := &commands.Type
		if err := readMembers(item, []string{"name", "total", "default_slots", "cost", "max", "jobspec", "start", "stop"}, func(m *document.Node) (err error) {
			switch m.Key {
			case "name":
				kind.Name, err = m.Text()
			case "total":
				kind.Total, err = readProfile(m)
			case "default_slots":
				kind.DefaultSlots, err = readInt(m)
			case "cost":
				kind.Cost, err = m.Float()
			case "max":
				kind.Max, err = readInt(m)
			case "jobspec":
				spec, err = readJobspec(m)
			case "start":
				commands.Start, err = readCommand(m, dir)
			case "stop":
				commands.Stop, err = readCommand(m, dir)
			}
			return err
		}); err != nil {
			return err
		}
		if commands.Start == nil && commands.Stop != nil {
			return errors.New("a type with a stop command needs a start command")
		}
		if spec != "" {
			if workers.Jobspecs == nil {
				workers.Jobspecs = map[string]string{}
			}
			workers.Jobspecs[kind.Name] = spec
		} else if slices.ContainsFunc(slices.Concat(commands.Start, commands.Stop), provision.NeedsBooking) {
			return errors.New("only a type with a jobspec has hosts to put in its commands")
		}
		if commands.Start != nil {
			// This is only for its checks, while the line is known.
			if _, err := provision.NewCommands(provision.CommandOptions{Types: []provision.TypeCommands{commands}}); err != nil {
				return err
			}
			c.Commands.Types = append(c.Commands.Types, commands)
		}
		*catalogue = append(*catalogue, *kind)
		return strategy.ValidateConfig(slots.Snapshot{Catalogue: *catalogue})
	})
}

// readJobspec returns the text of a jobspec that is given in place, as a mapping or as text.
func readJobspec(n *document.Node) (string, error) {
	source := n.Embedded()
	ask, err := scheduler.ParseAsk(source, jobspec.Limits{})
	if err == nil && ask.Spec() == nil {
		err = errors.New("give one jobspec, not a profile or a bulk")
	}
	return string(source), err
}

func readCommand(n *document.Node, dir string) ([]string, error) {
	if n.Kind != document.List || n.Len() == 0 {
		return nil, errors.New("give a list of the program and its arguments, such as [ssh, host1, start-worker]; no shell reads it")
	}
	args, err := readTexts(n)
	if err != nil || args[0] != "" && filepath.Base(args[0]) == args[0] {
		return args, err // a bare name is looked for on PATH
	}
	args[0], err = readPath(n.Child(0), dir)
	if err == nil {
		args[0], err = filepath.Abs(args[0])
	}
	return args, err
}
