package cli

import (
	"context"
	"fmt"

	"github.com/slotwise/slotwise/internal/httpapi/client"
)

// Cancel is the flags of `slotwise cancel`.
type Cancel struct {
	IDs      []string
	Requests bool // even ids that are numbers name requests
	Cause    string
}

// ending is what became of one id.
type ending struct {
	Job     int64  `json:"job,omitempty"`
	Request string `json:"request,omitempty"`
	State   string `json:"state,omitempty"`
	Error   string `json:"error,omitempty"`
}

// Cancel ends jobs and requests. It goes on past one that it cannot end, and the first such decides
// the exit status.
func (s *Session) Cancel(ctx context.Context, o Cancel) error {
	var endings []ending
	err := forEach(o.IDs, func(id string) error {
		e, said, err := s.cancelOne(ctx, id, o)
		if err != nil {
			e.Error = err.Error()
		} else if !s.json {
			s.printf("%s", said)
		}
		endings = append(endings, e)
		return err
	})
	if s.json {
		s.printJSON(endings)
	}
	return err
}

func (s *Session) cancelOne(ctx context.Context, id string, o Cancel) (e ending, said string, err error) {
	if number, isJob := jobID(id); isJob && !o.Requests {
		if err := s.client.EndJob(ctx, number); err != nil {
			return ending{Job: number}, "", s.mentionRequest(ctx, id, err)
		}
		return ending{Job: number, State: "ended"}, fmt.Sprintf("job %d ended", number), nil
	}
	// The service accepts the cancel of an unknown id, as the request may still be on its way.
	// On a command line such an id is a typing mistake, so it is looked up first.
	view := client.View{Brief: true}
	r, err := s.client.Request(ctx, id, 0, view)
	if err == nil && endOf(r) == nil {
		err = s.client.Cancel(ctx, id, "", o.Cause)
		if err == nil {
			r, err = s.client.Request(ctx, id, 0, view)
		}
	}
	if err != nil {
		return ending{Request: id}, "", err
	}
	return ending{Request: id, State: r.State}, describeEnd(r), nil
}
