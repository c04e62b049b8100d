package server

import (
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/slotwise/slotwise/internal/format/allocjson"
)

var answerOptions = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true),
	jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true))

func encode(value any) ([]byte, error) { return json.Marshal(value, answerOptions) }

// jsonAnswer is JSON text on its way to a caller. A short one leaves whole, with its length. A long
// one leaves in pieces as it is made, so that a reader costs the same memory whatever they ask for.
type jsonAnswer struct {
	out   []byte // what has not left yet
	spool allocjson.Spool
}

// begin starts an answer. Its headers must be set by now.
func (a *jsonAnswer) begin(c *call, status int) {
	if header := c.Header(); header["Content-Type"] == nil {
		header["Content-Type"] = jsonType
	}
	c.planned = status
	a.out, a.spool = a.out[:0], allocjson.Spool{To: c}
}

func (a *jsonAnswer) Write(text []byte) (int, error) {
	a.out = a.spool.Spill(append(a.out, text...))
	return len(text), a.spool.Err
}

// end sends the rest. There is no one to tell if the caller has gone.
func (a *jsonAnswer) end(c *call) {
	a.out = append(a.out, '\n')
	if c.status == 0 {
		c.Header()["Content-Length"] = []string{strconv.Itoa(len(a.out))}
	}
	a.spool.Send(a.out)
	a.spool = allocjson.Spool{}
}

// reply answers with a value as JSON.
func (c *call) reply(status int, value any) error {
	var a jsonAnswer
	a.begin(c, status)
	err := json.MarshalWrite(&a, value, answerOptions)
	switch {
	case err == nil:
		a.end(c)
	case c.status == 0:
		return err
	case a.spool.Err == nil:
		panic(http.ErrAbortHandler) // half of it has left, and must not be taken for the whole
	}
	return nil
}
