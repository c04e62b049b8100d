package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
)

// Drain is the flags of `slotwise drain` and `slotwise resume`.
type Drain struct {
	Names               []string // hostlists and paths
	Ranks               string
	Down                bool
	Reason, From, Until string
}

// SetDown drains or resumes what hostlists, paths and ranks name: all of it, or nothing.
func (s *Session) SetDown(ctx context.Context, o Drain) error {
	names, ranks, down := o.Names, o.Ranks, o.Down
	now := time.Now()
	from, fromErr := parseStart("from", o.From, now)
	until, untilErr := parseStart("until", o.Until, now)
	if err := cmp.Or(fromErr, untilErr); err != nil {
		return err
	}
	change := api.ResourceChange{Targets: api.Targets{Ranks: ranks}, Status: statusWord(down), Reason: o.Reason, From: from, Until: until}
	var hosts []string
	for _, name := range names {
		if strings.HasPrefix(name, "/") {
			change.Paths = append(change.Paths, name)
		} else {
			hosts = append(hosts, name)
		}
	}
	change.Hosts = strings.Join(hosts, ",")
	if ranks != "" {
		names = append(slices.Clip(names), "ranks "+ranks)
	}
	if len(names) == 0 {
		return Invalidf("name some nodes, such as node[0-3], or paths, or give --ranks")
	}
	err := s.client.ChangeResources(ctx, change)
	if err != nil {
		return err
	}
	var still []string
	if !down {
		still, err = s.stillDown(ctx, change.Targets)
		if err != nil { // the change is made all the same
			s.notef("warning: cannot tell whether something above keeps it down: %v", err)
		}
	}
	switch {
	case s.json:
		s.printJSON(struct {
			api.ResourceChange
			StillDown []string `json:"still_down,omitempty"`
		}{change, still})
	case len(still) > 0:
		s.printf("resumed: %s", strings.Join(names, ", "))
		s.printf("still down, until what is drained above is resumed: %s", strings.Join(still, ", "))
	default:
		s.printf("%s%s: %s", change.Status, describeWindow(from, until), strings.Join(names, ", "))
	}
	return nil
}

func describeWindow(from, until int64) (text string) {
	if from != 0 {
		text = " from " + localTime(from)
	}
	if until != 0 {
		text += " until " + localTime(until)
	}
	return text
}

// Drains lists what is down and why, and the windows to come.
func (s *Session) Drains(ctx context.Context) error {
	drains, err := s.client.Drains(ctx)
	if err == nil {
		s.printEither(api.DrainList{Drains: drains}, drainRows(drains))
	}
	return err
}

// AppendDrains ends a text with the drains, if any has more to tell than that it is down.
func (s *Session) AppendDrains(ctx context.Context) error {
	if s.json {
		return nil
	}
	drains, err := s.client.Drains(ctx)
	if slices.ContainsFunc(drains, func(d api.Drain) bool { return d.Reason != "" || d.From != 0 }) {
		s.write("\n")
		s.printTable(drainRows(drains))
	}
	if client.Code(err) == api.CodeNotFound { // the server is of an older release
		return nil
	}
	return err
}

func drainRows(drains []api.Drain) [][]string {
	rows := [][]string{{"ID", "ORDERED", "FROM", "UNTIL", "WHAT", "REASON"}}
	for _, d := range drains {
		what := strings.Trim(d.Hosts+","+strings.Join(d.Paths, ","), ",")
		rows = append(rows, []string{strconv.FormatInt(d.ID, 10), timeIfAny(d.Since), timeIfAny(d.From), timeIfAny(d.Until), what, d.Reason})
	}
	return rows
}

// EndWindow calls off one window, and leaves the others of its nodes.
func (s *Session) EndWindow(ctx context.Context, id int64) error {
	err := s.client.EndWindow(ctx, id)
	if err == nil && s.json {
		s.printJSON(map[string]any{"window": id, "state": "ended"})
	} else if err == nil {
		s.printf("window %d ended", id)
	}
	return err
}

// stillDown returns those of the targets that are down: a hostlist of the nodes, and then the paths.
func (s *Session) stillDown(ctx context.Context, targets api.Targets) (still []string, err error) {
	if targets.Hosts != "" || targets.Ranks != "" {
		nodes, err := s.downNodes(ctx, targets)
		if err != nil {
			return nil, err
		} else if nodes != "" {
			still = append(still, nodes)
		}
	}
	// A find gives ancestors too, so each name is asked for alone.
	byName := map[string]map[string]int64{}
	for _, target := range targets.Paths {
		name := path.Base(target)
		if byName[name] == nil {
			byName[name], err = s.ranksByPath(ctx, "status=down and names="+name)
			if err != nil {
				return still, err
			}
		}
		if _, down := byName[name][target]; down {
			still = append(still, target)
		}
	}
	return still, nil
}

// downNodes returns the hostlist of the targets' nodes that have nothing up.
func (s *Session) downNodes(ctx context.Context, targets api.Targets) (string, error) {
	down, err := s.nodesWhere(ctx, "status=down")
	if err != nil || down.Len() == 0 {
		return "", err
	}
	up, err := s.nodesWhere(ctx, "status=up")
	if err != nil {
		return "", err
	}
	// The hostlist and the ranks parse, since the service has accepted them.
	hosts, _ := hostlist.Parse(targets.Hosts)
	ranks, _ := idset.Parse(targets.Ranks)
	ranked := map[string]bool{}
	if ranks.Len() > 0 {
		found, err := s.ranksByPath(ctx, "names="+hostsThat(down, func(string) bool { return true }))
		if err != nil {
			return "", err
		}
		for at, rank := range found {
			ranked[path.Base(at)] = ranks.Has(rank)
		}
	}
	return hostsThat(down, func(name string) bool { return !up.Contains(name) && (hosts.Contains(name) || ranked[name]) }), nil
}

func hostsThat(list hostlist.List, pass func(name string) bool) string {
	var hosts hostlist.Encoder
	for name := range list.All() {
		if pass(name) {
			hosts.Add([]byte(name))
		}
	}
	return string(hosts.Append(nil))
}

// ranksByPath returns the vertices that pass an expression, and their ancestors.
func (s *Session) ranksByPath(ctx context.Context, where string) (map[string]int64, error) {
	found, err := s.client.Resources(ctx, where, client.View{Format: "jgf"})
	if err != nil {
		return nil, err
	}
	var jgf struct {
		Graph struct {
			Nodes []struct {
				Metadata struct {
					Rank  int64
					Paths map[string]string
				}
			}
		}
	}
	err = json.Unmarshal(found.Resources, &jgf)
	ranks := map[string]int64{}
	for _, node := range jgf.Graph.Nodes {
		for _, at := range node.Metadata.Paths {
			ranks[at] = node.Metadata.Rank
		}
	}
	return ranks, err
}

func statusWord(down bool) string {
	if down {
		return "down"
	}
	return "up"
}
