package jsonscan

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/go-json-experiment/json/jsontext"
)

// Plain strings and whole numbers are cut straight from the window, since jsontext.Decoder took most of
// the time of loading a large machine. The library checks and unquotes every other token.

// kindOf gives the kind of a value by its first byte.
var kindOf = [256]jsontext.Kind{
	'{': '{', '[': '[', '"': '"', 't': 't', 'f': 'f', 'n': 'n',
	'-': '0', '0': '0', '1': '0', '2': '0', '3': '0', '4': '0', '5': '0', '6': '0', '7': '0', '8': '0', '9': '0',
}

// scalar reads a value that is not an object or a list, and unquotes it.
func (d *Decoder) scalar() ([]byte, error) {
	if d.Kind() == '"' {
		return d.quoted()
	}
	return d.bare()
}

// quoted reads the string at pos.
func (d *Decoder) quoted() ([]byte, error) {
	buf, start := d.buf, d.pos+1
	end := start
	for {
		if marks := unusualBytes(binary.LittleEndian.Uint64(buf[end:])); marks != 0 {
			end += bits.TrailingZeros64(marks) / 8
			break
		}
		end += 8
	}
	if buf[end] != '"' {
		return d.unquote()
	}
	d.pos = end + 1
	return buf[start:end], nil
}

// unusualBytes looks at eight bytes at once. Its lowest set bit is in the first that is a quote,
// a backslash, a control character or not ASCII.
func unusualBytes(eight uint64) uint64 {
	const each = 0x0101010101010101
	// A byte that is less than what is taken from it gets its top bit set.
	quotes, backslashes, controls := (eight^each*'"')-each, (eight^each*'\\')-each, eight-each*' '
	return (quotes | backslashes | controls | eight) & (each * 0x80)
}

// unquote reads a string that has escapes, is not ASCII, or goes on beyond the window.
func (d *Decoder) unquote() ([]byte, error) {
	last := 1
	for c := d.at(last); c != '"' && c >= ' '; c = d.at(last) {
		if c == '\\' {
			last++
		}
		last++
	}
	if d.pos+last >= d.end {
		return nil, d.cutShort()
	}
	var err error
	d.unquoted, err = jsontext.AppendUnquote(d.unquoted[:0], d.buf[d.pos:d.pos+last+1])
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		err = syntax.Err
	}
	if err != nil {
		return nil, invalid(d.line, d.offset(), "%w", err)
	}
	d.pos += last + 1
	return d.unquoted, nil
}

// inBare marks the bytes that continue a token without quotes, be it sound or not.
var inBare = func() (set [256]bool) {
	for _, c := range "+-.0123456789abcdefghijklmnopqrstuvwxyzE" {
		set[c] = true
	}
	return set
}()

// bare reads a number, true, false or null.
func (d *Decoder) bare() ([]byte, error) {
	if d.Kind() == jsontext.KindInvalid {
		return nil, d.broken("at start of value")
	}
	length := 0
	for {
		for rest := d.buf[d.pos:]; inBare[rest[length]]; {
			length++
		}
		if d.pos+length < d.end || !d.fill() {
			break
		}
	}
	token := d.buf[d.pos : d.pos+length]
	atEnd := d.pos+length == d.end
	switch {
	case atEnd && (d.depth > 0 || !d.endedWell()):
		return nil, d.cutShort()
	case !isBare(token):
		return nil, invalid(d.line, d.offset(), "%s is not a number, true, false or null", Quote(token))
	}
	d.pos += length
	return token, nil
}

func isBare(token []byte) bool {
	switch string(token) {
	case "true", "false", "null":
		return true
	}
	_, length := plainInt(token)
	return length == len(token) || jsontext.Value(token).IsValid()
}

// plainInt reads the whole number that starts b: perhaps a minus sign, and up to 18 digits with no
// leading zero. The length is 0 if there is none.
func plainInt(b []byte) (n int64, length int) {
	sign, first := int64(1), 0
	if b[0] == '-' {
		sign, first = -1, 1
	}
	for length = first; length < len(b) && b[length]-'0' <= 9; length++ {
		n = 10*n + int64(b[length]-'0')
	}
	if digits := length - first; digits == 0 || digits > 18 || digits > 1 && b[first] == '0' {
		return 0, 0
	}
	return sign * n, length
}
