package server

import (
	"bytes"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/slotwise/slotwise/internal/format/document"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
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
		data = data[:len(data)+n]
		if int64(len(data)) > limit {
			return nil, tooLarge()
		} else if err == io.EOF {
			return data, nil
		} else if err != nil {
			return nil, failf(api.CodeInvalid, "%s did not arrive whole: %v", what, err)
		}
		if len(data) == cap(data) {
			more := min(int64(len(data)), limit+1-int64(len(data)))
			c.buffered += more
			if c.server.buffered.Add(more) > limits.BufferBytes {
				return nil, failf(api.CodeOverloaded, "the server is at its limit of %d bytes of bodies; try again shortly", limits.BufferBytes)
			}
			data = slices.Grow(data, int(more))
		}
	}
}

// maxBodyDepth bounds the nesting of a body that holds no jobspec.
const maxBodyDepth = 32

// decode reads a body into what a pointer points to. It takes all that a jobspec's reader takes.
func (c *call) decode(into any) error {
	limit := c.server.options.Limits.BodyBytes
	data, err := c.body("the body", limit)
	if err != nil {
		return err
	}
	return c.through(c.server.gateFor(data), func() error {
		root, err := document.Parse(data, document.Limits{Bytes: int(limit), Depth: maxBodyDepth})
		if err == nil && root.Kind == document.Null {
			return failf(api.CodeInvalid, "the body is empty; send a JSON object")
		}
		if err == nil {
			err = document.Decoder{Source: data}.Decode(&root, into)
		}
		if err != nil {
			return failf(api.CodeInvalid, "the body: %v", err)
		}
		return nil
	})
}

// gateFor returns the gate at which a body is parsed.
func (s *Server) gateFor(body []byte) gate {
	if len(body) <= smallBody {
		return s.light
	}
	return s.heavy
}

// gate is a semaphore for costly work.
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
	sums   func() bodySums // worked out once, and only for a match with a key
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
	small := len(body) <= smallBody
	if small {
		if known := s.asks.get(body); known != nil {
			return known, nil
		}
	}
	ask := &parsedAsk{source: bytes.Clone(body)} // the queue keeps it, and the body's buffer has spare room
	ask.sums = sync.OnceValue(func() bodySums { return sumsOf(ask.source) })
	err = c.through(s.gateFor(body), func() (err error) {
		ask.Ask, err = scheduler.ParseAsk(ask.source, s.options.Jobspec)
		return err
	})
	if err == nil && small {
		s.asks.put(ask)
	}
	return ask, err
}
