package cli

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/load"
	"github.com/slotwise/slotwise/internal/format/graphcodec"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
)

// Apply is the flags of `slotwise apply`.
type Apply struct {
	Format        string
	DryRun, Force bool
}

// Apply makes the machine equal to a file. It reads the file here, where those that it includes are.
func (s *Session) Apply(ctx context.Context, file string, o Apply) error {
	var warnings []string
	options := load.Options{Format: o.Format, Warn: func(warning string) { warnings = append(warnings, warning) }}
	g, err := Interruptibly(ctx, func() (*graph.Graph, error) {
		if file == "-" {
			return load.Read(s.in, options)
		}
		return load.File(file, options)
	})
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return Invalid(err)
	}
	body := graphcodec.Encode(g)
	put := func(dryRun bool) (d api.Difference, err error) {
		query := url.Values{"format": {api.FormatBinary}, "dry_run": {strconv.FormatBool(dryRun)}}
		err = s.client.Do(ctx, client.Call{Method: http.MethodPut, Path: "/v1/resources", Query: query, Body: body}, &d)
		return d, err
	}
	d, err := put(true)
	refused := !o.DryRun && !o.Force && len(d.Jobs) > 0
	if err == nil && !o.DryRun && !refused {
		d, err = put(false)
	}
	if err != nil {
		return err
	}
	d.Warnings = append(d.Warnings, warnings...)
	s.printDifference(d)
	if refused {
		return failf(exitBusy, "nothing was changed, since jobs would lose resources; wait for them, or give --force")
	}
	return nil
}

func (s *Session) printDifference(d api.Difference) {
	if s.json {
		s.printJSON(d)
		return
	}
	for _, warning := range d.Warnings {
		s.notef("warning: %s", warning)
	}
	if len(d.Changes) == 0 {
		s.write("no difference\n")
		return
	}
	rows := [][]string{{"CHANGE", "NODELIST", "WHAT"}}
	for _, change := range d.Changes {
		rows = append(rows, []string{change.Kind, change.Nodes, change.What})
	}
	s.printTable(rows)
	if len(d.Jobs) > 0 {
		s.write("jobs that lose resources: " + strings.Trim(fmt.Sprint(d.Jobs), "[]") + "\n")
	}
}
