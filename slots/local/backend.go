package local

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/futures"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/slots"
	"github.com/slotwise/slotwise/writers"
)

type backend struct{ service *service.Service }

type status = futures.Status[*slots.Grant]

func (b backend) Submit(ctx context.Context, s futures.Submission) (status, error) {
	ask, err := scheduler.ParseAsk(s.Body, jobspec.DefaultLimits())
	if err != nil {
		return status{}, b.errorOf(err)
	}
	outcome, err := b.service.Do(ctx, scheduler.Submit{ID: s.ID, Ask: ask, Mode: scheduler.Mode(s.Mode), Timeout: s.Timeout, Priority: s.Priority, Group: s.Group})
	if err != nil {
		return status{}, b.errorOf(err)
	}
	return statusOf(outcome.Request)
}

func (b backend) Status(ctx context.Context, id string) (status, error) {
	view, err := b.service.View(ctx)
	if err != nil {
		return status{}, b.errorOf(err)
	}
	return statusOf(view.Request(id))
}

func (b backend) Cancel(ctx context.Context, id, group, cause string) error {
	_, err := b.service.Do(ctx, scheduler.Cancel{ID: id, Group: group, Cause: cause})
	return b.errorOf(err)
}

func (b backend) Watch(ctx context.Context, entered func(id, state string), resumed func()) error {
	view, err := b.service.View(ctx)
	if err != nil {
		return b.errorOf(err)
	}
	last := view.LastEvent()
	resumed()
	for {
		events, missed, err := b.service.Events(ctx, last)
		if err != nil {
			return b.errorOf(err)
		} else if missed {
			resumed()
		}
		for _, e := range events {
			if state, found := strings.CutPrefix(string(e.Kind), "request_"); found {
				entered(e.Request, state)
			}
			last = e.ID
		}
	}
}

func (b backend) errorOf(err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*scheduler.Error](err); ok {
		return futures.Refused(string(refusal.Code), refusal.Error())
	}
	select {
	case <-b.service.Done():
		return fmt.Errorf("%w: %w", slots.ErrClosed, err)
	default:
		return fmt.Errorf("%w: %w", slots.ErrUnavailable, err)
	}
}

func statusOf(r *scheduler.Request) (status, error) {
	if r == nil {
		return status{State: futures.Unknown}, nil
	}
	// Going by way of the format that HTTP uses keeps the two providers' grants alike.
	writer, err := writers.New("json")
	if err != nil {
		return status{}, err
	}
	documents := make([][]byte, len(r.Jobs))
	for i, job := range r.Jobs {
		if job.Slot != nil {
			continue
		}
		documents[i], err = writer.Append(nil, job.Resources())
		if err != nil {
			return status{}, err
		}
	}
	return status{State: string(r.State), Cause: r.Cause, Grant: func(held context.Context) *slots.Grant {
		grant := &slots.Grant{ID: r.ID, Context: held}
		for i, job := range r.Jobs {
			grant.Slots = append(grant.Slots, slotOf(job, documents[i]))
		}
		return grant
	}}, nil
}

func slotOf(job *scheduler.Job, document []byte) slots.Slot {
	slot := slots.Slot{ID: job.ID, Start: time.Unix(job.Start, 0)}
	if job.End != 0 {
		slot.End = time.Unix(job.End, 0)
	}
	if cut := job.Slot; cut != nil {
		slot.Worker, slot.Alternative, slot.Locality = cut.Worker, cut.Alternative, cut.Locality
		slot.Profile, slot.Broken = maps.Clone(cut.Profile), slices.Clone(cut.Broken)
	} else {
		slot.Parts, slot.Resources = futures.ReadPlain[slots.Part, slots.Share](document)
	}
	return slot
}

// emptyMachine is a cluster with nothing in it.
func emptyMachine() (*graph.Graph, error) {
	b := graph.NewBuilder(graph.DefaultLimits())
	b.SetRoot(graph.Containment, b.Add(graph.Spec{Type: "cluster", Basename: "cluster", Rank: -1, Size: 1}))
	return b.Build()
}
