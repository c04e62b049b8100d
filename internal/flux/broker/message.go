// Package broker speaks to a Flux broker over its Unix socket: the messages of RFC 3, and the
// calls of RFC 6.
package broker

import (
	"cmp"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/slotwise/slotwise/internal/text"
)

// Type says what a message is.
type Type uint8

// The types that a scheduler meets. Events and control messages are decoded, and then ignored.
const (
	Request  Type = 0x01
	Response Type = 0x02
)

// Flags modify a request or a response.
type Flags uint8

const (
	NoResponse Flags = 0x04
	Streaming  Flags = 0x40

	// These say which parts a frame has, and are set by the encoder.
	hasTopic   Flags = 0x01
	hasPayload Flags = 0x02
	hasRoutes  Flags = 0x08
)

// Roles are the rights of a message's sender (RFC 12), as the broker that took it in found them.
type Roles uint32

const (
	Owner Roles = 0x01
	User  Roles = 0x02
)

// Unset stands for any node, and for a user whom the broker is to fill in.
const Unset = 0xffffffff

// Errno is an error number on the wire. The numbers are Linux's, wherever this program is built.
type Errno uint32

const (
	EPERM    Errno = 1
	ENOENT   Errno = 2
	EBUSY    Errno = 16
	EEXIST   Errno = 17
	EINVAL   Errno = 22
	ENOSYS   Errno = 38
	ENODATA  Errno = 61 // the normal end of a stream
	EPROTO   Errno = 71
	EMSGSIZE Errno = 90
)

var errnoTexts = map[Errno]string{EPERM: "operation not permitted", ENOENT: "not found", EBUSY: "busy", EEXIST: "it exists already",
	EINVAL: "invalid argument", ENOSYS: "no such service", ENODATA: "no more data", EPROTO: "protocol error", EMSGSIZE: "message too long"}

func (e Errno) Error() string { return cmp.Or(errnoTexts[e], fmt.Sprintf("errno %d", uint32(e))) }

// Error is an error response.
type Error struct {
	Topic string
	Errno Errno
	Text  string // the service's own words, if it gave any
}

func (e *Error) Error() string {
	return e.Topic + ": " + text.Printable(cmp.Or(e.Text, e.Errno.Error()))
}

func (e *Error) Unwrap() error { return e.Errno }

// Message is one message of RFC 3.
type Message struct {
	Type   Type
	Flags  Flags
	UserID uint32
	Roles  Roles
	Node   uint32 // of a request
	Errno  Errno  // of a response
	Tag    uint32 // pairs a response with its request; 0 for none

	Routes  []string // the latest hop first
	Topic   string
	Payload []byte // without its closing NUL; nil for none
	// Oversized says that the payload was over the limit, and has been left out.
	Oversized bool
}

// Sender identifies the client or module that a request came from.
func (m *Message) Sender() string {
	if len(m.Routes) == 0 {
		return ""
	}
	return m.Routes[len(m.Routes)-1]
}

// Reply returns an empty response to a request.
func (m *Message) Reply() *Message {
	return &Message{Type: Response, Flags: m.Flags & Streaming, UserID: Unset, Tag: m.Tag, Routes: m.Routes, Topic: m.Topic}
}

// Decode reads the JSON payload into v, unless that is nil. For an error response it returns an [*Error].
func (m *Message) Decode(v any) error {
	switch {
	case m.Errno != 0:
		return &Error{m.Topic, m.Errno, string(m.Payload)}
	case m.Oversized:
		return &Error{m.Topic, EMSGSIZE, "the message is over the limit of --flux-max-message-bytes"}
	case v == nil:
		return nil
	}
	// Flux's own JSON library lets a key come twice, and the last one counts.
	if err := json.Unmarshal(m.Payload, v, jsontext.AllowDuplicateNames(true)); err != nil {
		return &Error{m.Topic, EPROTO, "malformed payload: " + err.Error()}
	}
	return nil
}

// Encode sets the payload to v as JSON, unless v is nil.
func (m *Message) Encode(v any) (err error) {
	if v != nil {
		m.Payload, err = json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	}
	return err
}
