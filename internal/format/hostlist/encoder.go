package hostlist

import "bytes"

// Encoder compresses names into a hostlist, keeping their order. The zero value is ready to use,
// and once its buffers have grown it does not allocate.
type Encoder struct {
	closed []byte // the finished groups, each followed by a comma

	// The open group: the names added last, which share a prefix.
	names   int
	prefix  []byte
	spans   []byte // its finished spans, each followed by a comma
	current span   // of width 0 if the group is one name with no number
}

// Reset forgets the names added so far.
func (e *Encoder) Reset() { e.closed, e.names = e.closed[:0], 0 }

// Add puts a name at the end of the list. It keeps no reference to name.
func (e *Encoder) Add(name []byte) {
	start := digitsStart(name)
	if len(name)-start > maxDigits {
		start = len(name)
	}
	prefix, n, width := name[:start], number(name[start:]), len(name)-start
	switch {
	case e.names == 0 || width == 0 || e.current.width == 0 || !bytes.Equal(prefix, e.prefix):
		if e.names > 0 {
			e.closed = append(e.appendGroup(e.closed), ',')
		}
		e.names, e.prefix, e.spans = 0, append(e.prefix[:0], prefix...), e.spans[:0]
		e.current = span{n, n, width}
	case n == e.current.last+1 && width == max(e.current.width, decimalWidth(n)):
		e.current.last = n
	default:
		e.spans = append(e.current.append(e.spans), ',')
		e.current = span{n, n, width}
	}
	e.names++
}

// Append appends the hostlist of the names added so far. More may be added afterwards.
func (e *Encoder) Append(dst []byte) []byte {
	if e.names == 0 {
		return dst
	}
	return e.appendGroup(append(dst, e.closed...))
}

func (e *Encoder) appendGroup(dst []byte) []byte {
	dst = append(dst, e.prefix...)
	switch {
	case e.current.width == 0:
		return dst
	case e.names == 1:
		return e.current.append(dst)
	}
	dst = append(append(dst, '['), e.spans...)
	return append(e.current.append(dst), ']')
}

func (s span) append(dst []byte) []byte {
	dst = appendPadded(dst, s.first, s.width)
	if s.last > s.first {
		dst = appendPadded(append(dst, '-'), s.last, s.width)
	}
	return dst
}
