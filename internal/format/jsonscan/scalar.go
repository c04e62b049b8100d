package jsonscan

import (
	"bytes"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/internal/format/idset"
)

// Text reads a string. The result lasts until the next call of the decoder.
func (d *Decoder) Text() ([]byte, error) {
	if d.buf[d.pos] != '"' {
		return nil, d.unexpected("a string")
	}
	return d.quoted()
}

// Scalar is Text, but also gives a number or a boolean as it is written, and null as nothing.
func (d *Decoder) Scalar() ([]byte, error) {
	switch d.Kind() {
	case '"', '0', 't', 'f':
		return d.scalar()
	case 'n':
		return nil, d.Skip()
	}
	return nil, d.unexpected("a string")
}

// Word is Text, but also gives a whole number, in plain digits.
func (d *Decoder) Word() ([]byte, error) {
	if d.buf[d.pos] == '"' {
		return d.quoted()
	}
	if d.Kind() != '0' {
		return nil, d.unexpected("a string")
	}
	n, err := d.Int()
	d.unquoted = strconv.AppendInt(d.unquoted[:0], n, 10)
	return d.unquoted, err
}

// decimal is bounded so that exact arithmetic on it is cheap.
var decimal = regexp.MustCompile(`^[+-]?\d{1,40}(\.\d{0,40})?([eE][+-]?\d{1,2})?$`)

// Int reads a whole number, which may be in quotes or have a fraction of zero.
func (d *Decoder) Int() (int64, error) {
	if n, length := plainInt(d.buf[d.pos:]); length > 0 && d.pos+length < d.end && !inBare[d.buf[d.pos+length]] {
		d.pos += length
		return n, nil
	}
	if kind := d.Kind(); kind != '0' && kind != '"' {
		return 0, d.unexpected("a whole number")
	}
	written, err := d.scalar()
	if err != nil {
		return 0, err
	}
	digits := bytes.TrimSpace(written)
	if n, err := strconv.ParseInt(string(bytes.TrimSuffix(digits, []byte(".0"))), 10, 64); err == nil {
		return n, nil
	}
	if decimal.Match(digits) {
		if exact, ok := new(big.Rat).SetString(string(digits)); ok && exact.IsInt() && exact.Num().IsInt64() {
			return exact.Num().Int64(), nil
		}
	}
	return 0, d.Errorf("found %s; expected a whole number within the limit of 64 bits", Quote(written))
}

// Bool reads a boolean, which may also be written as "True", "yes", 1 and so on.
func (d *Decoder) Bool() (bool, error) {
	switch kind := d.Kind(); kind {
	case 't', 'f':
		return kind == 't', d.Skip()
	case '"', '0':
		written, err := d.Word()
		if err != nil {
			return false, err
		}
		switch strings.ToLower(string(bytes.TrimSpace(written))) {
		case "true", "yes", "1":
			return true, nil
		case "false", "no", "0":
			return false, nil
		}
		return false, d.Errorf("found %s; expected true or false", Quote(written))
	}
	return false, d.unexpected("true or false")
}

// IDSet reads an RFC 22 idset. A single id needs no quotes.
func (d *Decoder) IDSet() (idset.Set, error) {
	written, err := d.Word()
	if err != nil {
		return idset.Set{}, err
	}
	set, err := idset.Parse(string(written))
	if err != nil {
		return idset.Set{}, d.Errorf("%w", err)
	}
	return set, nil
}
