package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
)

// census is the answer of `slotwise resources`.
type census struct {
	Nodes   []nodeGroup  `json:"nodes"`
	Types   []typeUsage  `json:"types"`
	Workers []api.Worker `json:"workers"`
}

type nodeGroup struct {
	State string `json:"state"`
	Count int    `json:"count"`
	Nodes string `json:"nodes"`
}

type typeUsage struct {
	api.Usage
	Free int64 `json:"free"`
}

// Resources shows the state of the machine and the workers, or else what passes an expression.
func (s *Session) Resources(ctx context.Context, where string) error {
	if where != "" {
		return s.find(ctx, where)
	}
	var c census
	var err error
	c.Nodes, err = s.nodeGroups(ctx)
	if err != nil {
		return err
	}
	c.Types, err = s.usage(ctx)
	if err != nil {
		return err
	}
	c.Workers, err = s.client.Workers(ctx)
	if err != nil {
		return err
	}
	if s.json {
		s.printJSON(c)
	} else {
		s.printCensus(c)
	}
	return nil
}

func (s *Session) find(ctx context.Context, where string) error {
	found, err := s.client.Resources(ctx, where, s.jobView())
	if err != nil {
		return err
	}
	if s.json {
		s.printJSON(found)
	} else {
		s.printTable([][]string{{"NODELIST", "RESOURCES"}, {found.Summary.Nodes, amounts(found.Summary.Totals)}})
	}
	return nil
}

// nodesWhere returns the nodes that pass an expression, or have something below them that does.
func (s *Session) nodesWhere(ctx context.Context, where string) (hostlist.List, error) {
	found, err := s.client.Resources(ctx, where, client.View{Brief: true})
	if err != nil {
		return hostlist.List{}, err
	}
	return hostlist.Parse(found.Summary.Nodes)
}

// countNodes says how many nodes of each name nodesWhere returns.
func (s *Session) countNodes(ctx context.Context, where string) (map[string]int, error) {
	nodes, err := s.nodesWhere(ctx, where)
	counts := map[string]int{}
	for name := range nodes.All() {
		counts[name]++
	}
	return counts, err
}

// nodeGroups sorts the nodes by state. Several may share a name, and the service answers with names.
// So it counts how often each name passes each expression, and gets the overlaps from the unions.
// A node that is down has nothing that is up.
func (s *Session) nodeGroups(ctx context.Context) ([]nodeGroup, error) {
	all, err := s.nodesWhere(ctx, "")
	if err != nil {
		return nil, err
	}
	var up, upOrAllocated, down, downOrAllocated, notIdle map[string]int
	for _, query := range []struct {
		counts *map[string]int
		where  string
	}{
		{&up, "status=up"},
		{&upOrAllocated, "status=up or sched-now=allocated"},
		{&down, "status=down"},
		{&downOrAllocated, "status=down or sched-now=allocated"},
		{&notIdle, "status=down or sched-now=allocated or sched-future=reserved"},
	} {
		*query.counts, err = s.countNodes(ctx, query.where)
		if err != nil {
			return nil, err
		}
	}
	total := map[string]int{}
	for name := range all.All() {
		total[name]++
	}
	byState := map[string][]string{}
	seen := map[string]int{}
	for name := range all.All() {
		seen[name]++
		state := "idle"
		switch nth := seen[name]; {
		case nth <= total[name]-upOrAllocated[name]:
			state = "down"
		case nth <= total[name]-up[name]:
			state = "draining"
		case nth <= down[name]:
			state = "partly-down"
		case nth <= downOrAllocated[name]:
			state = "allocated"
		case nth <= notIdle[name]:
			state = "reserved"
		}
		byState[state] = append(byState[state], name)
	}
	groups := []nodeGroup{}
	for _, state := range []string{"idle", "allocated", "reserved", "partly-down", "draining", "down"} {
		var hosts hostlist.Encoder
		for _, name := range byState[state] {
			hosts.Add([]byte(name))
		}
		if count := len(byState[state]); count > 0 {
			groups = append(groups, nodeGroup{state, count, string(hosts.Append(nil))})
		}
	}
	return groups, nil
}

// containers are left out of the usage: one counts as free while all that is in it is taken.
var containers = []string{"cluster", "rack", "chassis", "node", "socket", "numanode"}

func (s *Session) usage(ctx context.Context) ([]typeUsage, error) {
	all, err := s.client.Usage(ctx)
	usage := []typeUsage{}
	for _, u := range all {
		if !slices.Contains(containers, u.Type) {
			usage = append(usage, typeUsage{u, u.Total - u.Allocated - u.Reserved - u.Down})
		}
	}
	return usage, err
}

func (s *Session) printCensus(c census) {
	rows := [][]string{{"STATE", "NODES", "NODELIST"}}
	for _, group := range c.Nodes {
		rows = append(rows, []string{group.State, fmt.Sprint(group.Count), group.Nodes})
	}
	s.printTable(rows)

	rows = [][]string{{"TYPE", "UNIT", "TOTAL", "FREE", "ALLOCATED", "RESERVED", "DOWN"}}
	for _, u := range c.Types {
		rows = append(rows, append([]string{u.Type, u.Unit}, strings.Fields(fmt.Sprint(u.Total, u.Free, u.Allocated, u.Reserved, u.Down))...))
	}
	s.write("\n")
	s.printTable(rows)
	if len(c.Workers) == 0 {
		return
	}

	rows = [][]string{{"WORKER", "STATE", "SLOTS", "TASKS", "FREE", "TOTAL"}}
	for _, w := range c.Workers {
		if w.Blocked {
			w.State += ",blocked"
		}
		if w.Drained {
			w.State += ",drained"
		}
		rows = append(rows, []string{w.ID, w.State, fmt.Sprint(len(w.Jobs)), fmt.Sprint(w.Tasks), amounts(w.Free), amounts(w.Total)})
	}
	s.write("\n")
	s.printTable(rows)
}
