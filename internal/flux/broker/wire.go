package broker

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// A frame is a magic number, a length and the parts: routes, an empty part, the topic, the payload
// and the header. Against RFC 3, the broker puts the magic number in its host's byte order, leaves
// those first 8 bytes out of the length, and ends routes and the topic with no NUL.
const (
	frameMagic  = 0xffee0012
	headerMagic = 0x8e
	version     = 1
	headerSize  = 20
	longPart    = 0xff // as a part's size: the real one follows, in 4 bytes
	maxParts    = 256  // there is a route for each hop, and the tree of brokers is shallow
)

// ErrMalformed is wrapped by the error for bytes that are no message. The stream cannot go on after it.
var ErrMalformed = errors.New("malformed message")

// Append appends the frame of m to dst.
func (m *Message) Append(dst []byte) []byte {
	dst = binary.NativeEndian.AppendUint32(dst, frameMagic)
	dst = append(dst, 0, 0, 0, 0)
	start := len(dst)
	flags := m.Flags
	if m.Type == Request || m.Type == Response {
		flags |= hasRoutes
		for _, route := range m.Routes {
			dst = append(appendSize(dst, len(route)), route...)
		}
		dst = append(dst, 0)
	}
	if m.Topic != "" {
		flags |= hasTopic
		dst = append(appendSize(dst, len(m.Topic)), m.Topic...)
	}
	if m.Payload != nil {
		flags |= hasPayload
		dst = append(appendSize(dst, len(m.Payload)+1), m.Payload...)
		dst = append(dst, 0)
	}
	nodeOrErrno := m.Node
	if m.Type == Response {
		nodeOrErrno = uint32(m.Errno)
	}
	dst = append(dst, headerSize, headerMagic, version, byte(m.Type), byte(flags))
	for _, word := range [...]uint32{m.UserID, uint32(m.Roles), nodeOrErrno, m.Tag} {
		dst = binary.BigEndian.AppendUint32(dst, word)
	}
	binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

func appendSize(dst []byte, size int) []byte {
	if size < longPart {
		return append(dst, byte(size))
	}
	return binary.BigEndian.AppendUint32(append(dst, longPart), uint32(size))
}

// Decoder reads messages from a stream.
type Decoder struct {
	r     *bufio.Reader
	limit int64
	left  int64 // of the frame
}

// NewDecoder returns a decoder that keeps at most about limit bytes of a message. A larger payload is
// skipped, so that its sender can be told and everyone else served.
func NewDecoder(r io.Reader, limit int64) *Decoder {
	return &Decoder{r: bufio.NewReaderSize(r, 64<<10), limit: limit}
}

// More reports whether the start of another message has arrived.
func (d *Decoder) More() bool { return d.r.Buffered() > 0 }

// Next returns the next message, or io.EOF if the stream has ended between two.
func (d *Decoder) Next() (*Message, error) {
	var start [8]byte
	if _, err := io.ReadFull(d.r, start[:]); err != nil {
		return nil, err
	}
	if binary.NativeEndian.Uint32(start[:]) != frameMagic {
		return nil, fmt.Errorf("%w: it starts with %x", ErrMalformed, start[:4])
	}
	d.left = int64(binary.BigEndian.Uint32(start[4:]))
	parts := make([][]byte, 0, 8)
	for room := d.limit; d.left > 0; {
		if len(parts) == maxParts {
			return nil, fmt.Errorf("%w: it has more than %d parts", ErrMalformed, maxParts)
		}
		part, err := d.part(max(room, longPart))
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
		room -= int64(len(part))
	}
	return assemble(parts)
}

// part reads one part. It skips one that is larger than room, and returns nil for it.
func (d *Decoder) part(room int64) ([]byte, error) {
	short, err := d.r.ReadByte()
	if err != nil {
		return nil, err
	}
	size := int64(short)
	d.left--
	if short == longPart {
		var long [4]byte
		if _, err := io.ReadFull(d.r, long[:]); err != nil {
			return nil, err
		}
		size = int64(binary.BigEndian.Uint32(long[:]))
		d.left -= 4
	}
	if size > d.left {
		return nil, fmt.Errorf("%w: a part runs past its end", ErrMalformed)
	}
	d.left -= size
	if size > room {
		_, err := io.CopyN(io.Discard, d.r, size)
		return nil, err
	}
	part := make([]byte, size)
	_, err = io.ReadFull(d.r, part)
	return part, err
}

func assemble(parts [][]byte) (*Message, error) {
	if len(parts) == 0 {
		return nil, fmt.Errorf("%w: it is empty", ErrMalformed)
	}
	header, parts := parts[len(parts)-1], parts[:len(parts)-1]
	if len(header) != headerSize || header[0] != headerMagic || header[1] != version {
		return nil, fmt.Errorf("%w: it has no header of version %d", ErrMalformed, version)
	}
	word := func(i int) uint32 { return binary.BigEndian.Uint32(header[4*i:]) }
	flags := Flags(header[3])
	m := &Message{Type: Type(header[2]), Flags: flags &^ (hasTopic | hasPayload | hasRoutes), UserID: word(1), Roles: Roles(word(2)), Tag: word(4)}
	if m.Type == Response {
		m.Errno = Errno(word(3))
	} else {
		m.Node = word(3)
	}
	mismatch := func() error {
		return fmt.Errorf("%w: its parts are not those that its flags %#x announce", ErrMalformed, flags)
	}
	if flags&hasRoutes != 0 {
		delimiter := slices.IndexFunc(parts, func(part []byte) bool { return len(part) == 0 })
		if delimiter < 0 || parts[delimiter] == nil {
			return nil, mismatch()
		}
		for _, route := range parts[:delimiter] {
			m.Routes = append(m.Routes, string(route))
		}
		parts = parts[delimiter+1:]
	}
	if flags&hasTopic != 0 {
		if len(parts) == 0 {
			return nil, mismatch()
		}
		m.Topic, parts = string(bytes.TrimRight(parts[0], "\x00")), parts[1:]
	}
	if flags&hasPayload != 0 {
		if len(parts) == 0 {
			return nil, mismatch()
		}
		m.Oversized = parts[0] == nil
		m.Payload, parts = bytes.TrimSuffix(parts[0], []byte{0}), parts[1:]
	}
	if len(parts) > 0 {
		return nil, mismatch()
	}
	return m, nil
}
