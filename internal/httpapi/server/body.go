package server

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/text"
)

// smallBody is the most that an everyday body holds. Such bodies never wait behind larger ones.
const smallBody = 8 << 10

// body reads a body of at most limit bytes. Memory is taken as bytes arrive, not as they are
// announced, so a client that stalls holds little.
func (c *call) body(what string, limit int64) ([]byte, error) {
	tooLarge := func() error { return failf(api.CodeTooLarge, "%s is over the limit of %d bytes", what, limit) }
	size, limits := c.r.ContentLength, &c.server.options.Limits
	if size > limit {
		return nil, tooLarge()
	} else if size == 0 {
		return nil, nil
	} else if size < 0 || size > smallBody {
		size = smallBody
	}
	data := make([]byte, 0, size+1)
	for {
		n, err := c.r.Body.Read(data[len(data):cap(data)])
		if data = data[:len(data)+n]; int64(len(data)) > limit {
			return nil, tooLarge()
		} else if err == io.EOF {
			return data, nil
		} else if err != nil {
			return nil, failf(api.CodeInvalid, "%s did not arrive whole: %v", what, err)
		}
		if len(data) == cap(data) {
			more := min(int64(len(data)), limit+1-int64(len(data)))
			if c.buffered += more; c.server.buffered.Add(more) > limits.BufferBytes {
				return nil, failf(api.CodeOverloaded, "the server is at its limit of %d bytes of bodies; try again shortly", limits.BufferBytes)
			}
			data = slices.Grow(data, int(more))
		}
	}
}

// noNullAmounts refuses a null that would be read as an amount of 0.
var noNullAmounts = json.WithUnmarshalers(json.UnmarshalFromFunc(func(d *jsontext.Decoder, _ *int64) error {
	if d.PeekKind() == 'n' {
		return errors.New("null is no amount")
	}
	return errors.ErrUnsupported // so that it is read in the usual way
}))

// decode reads a JSON body into what a pointer points to. Unknown and repeated keys are errors.
func (c *call) decode(into any) error {
	data, err := c.body("the body", c.server.options.Limits.BodyBytes)
	if err != nil {
		return err
	}
	if data, err = text.Decode(data); err != nil {
		return failf(api.CodeInvalid, "the body is not text: %v", err)
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return failf(api.CodeInvalid, "the body is empty; send a JSON object")
	}
	err = json.Unmarshal(data, into, json.RejectUnknownMembers(true), noNullAmounts)
	switch wrong, ok := errors.AsType[*json.SemanticError](err); {
	case ok && errors.Is(err, json.ErrUnknownName):
		return failf(api.CodeInvalid, "the body has an unknown key at %q; /openapi.yaml lists the keys", text.Excerpt(string(wrong.JSONPointer)))
	case ok:
		return failf(api.CodeInvalid, "the body's value at %q is of the wrong kind; /openapi.yaml has the types", text.Excerpt(string(wrong.JSONPointer)))
	case err != nil:
		return failf(api.CodeInvalid, "the body is not JSON: %q", err.Error())
	}
	return nil
}

// gate bounds how many do something costly at once.
type gate chan struct{}

// through runs work when it is the call's turn at a gate, or fails if that takes too long.
func (c *call) through(g gate, work func() error) error {
	select {
	case g <- struct{}{}:
	default:
		timer := time.NewTimer(c.server.options.Limits.ParseWait)
		defer timer.Stop()
		select {
		case g <- struct{}{}:
		case <-timer.C:
			return failf(api.CodeOverloaded, "the server is at its limit of %d large pieces of work at once; try again shortly", cap(g))
		case <-c.r.Context().Done():
			return c.r.Context().Err()
		}
	}
	defer func() { <-g }()
	return work()
}

// parsedAsk is a body that has been read as a jobspec or a slot request.
type parsedAsk struct {
	*scheduler.Ask
	source []byte
	warned atomic.Pointer[warned]
}

// askCache keeps small bodies by content, as most sites send few different ones.
type askCache struct {
	sync.RWMutex
	byBody map[string]*parsedAsk
}

func (a *askCache) get(body []byte) *parsedAsk {
	a.RLock()
	defer a.RUnlock()
	return a.byBody[string(body)]
}

func (a *askCache) put(ask *parsedAsk) {
	const capacity = 256
	a.Lock()
	defer a.Unlock()
	if a.byBody == nil || len(a.byBody) == capacity {
		a.byBody = make(map[string]*parsedAsk, capacity)
	}
	a.byBody[string(ask.source)] = ask
}

// ask reads and checks a body that holds a jobspec or a slot request.
func (s *Server) ask(c *call) (*parsedAsk, error) {
	body, err := c.body("the jobspec", int64(s.options.Jobspec.Bytes))
	if err != nil {
		return nil, err
	}
	small, turn := len(body) <= smallBody, s.heavy
	if small {
		if known := s.asks.get(body); known != nil {
			return known, nil
		}
		turn = s.light
	}
	ask := &parsedAsk{source: bytes.Clone(body)} // the queue keeps it, so it must have no room to spare
	err = c.through(turn, func() (err error) {
		ask.Ask, err = scheduler.ParseAsk(ask.source, s.options.Jobspec)
		return err
	})
	if err == nil && small {
		s.asks.put(ask)
	}
	return ask, err
}
