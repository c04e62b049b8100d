package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
)

// LastChanges returns the last change to each key, in key order.
func LastChanges(changes []Change) []Change {
	last := slices.Clone(changes)
	slices.Reverse(last)
	slices.SortStableFunc(last, func(a, b Change) int { return strings.Compare(a.Key, b.Key) })
	return slices.CompactFunc(last, func(a, b Change) bool { return a.Key == b.Key })
}

// AppendChange appends the key's length, the key, one more than the value's length (0 to delete) and the
// value. Lengths are unsigned varints.
func AppendChange(dst []byte, c Change) []byte {
	dst = append(binary.AppendUvarint(dst, uint64(len(c.Key))), c.Key...)
	if c.Value == nil {
		return append(dst, 0)
	}
	return append(binary.AppendUvarint(dst, uint64(len(c.Value))+1), c.Value...)
}

// ParseChanges undoes a series of AppendChange. The values are parts of data.
func ParseChanges(data []byte) ([]Change, error) {
	var changes []Change
	cutShort := func() error { return fmt.Errorf("%w: record %d is cut short", ErrDamaged, len(changes)+1) }
	for len(data) > 0 {
		length, width := binary.Uvarint(data)
		if width <= 0 || length > uint64(len(data)-width) {
			return nil, cutShort()
		}
		c := Change{Key: string(data[width:][:length])}
		data = data[width:][length:]
		length, width = binary.Uvarint(data)
		if width <= 0 || length > uint64(len(data)-width)+1 {
			return nil, cutShort()
		}
		data = data[width:]
		if length > 0 {
			c.Value, data = data[:length-1:length-1], data[length-1:]
		}
		changes = append(changes, c)
	}
	return changes, nil
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Update(uint32(len(key)), castagnoli, key), castagnoli, value)
}

// Seal returns a copy of value behind 4 bytes, little-endian: the CRC-32C of key and value, started from
// the key's length.
func Seal(key, value []byte) []byte {
	sealed := make([]byte, 0, crc32.Size+len(value))
	return append(binary.LittleEndian.AppendUint32(sealed, checksum(key, value)), value...)
}

// Unseal checks what Seal returned, and returns a copy of the value.
func Unseal(key, sealed []byte) ([]byte, error) {
	if len(sealed) < crc32.Size || binary.LittleEndian.Uint32(sealed) != checksum(key, sealed[crc32.Size:]) {
		return nil, fmt.Errorf("%w: the checksum of record %.80q is wrong", ErrDamaged, key)
	}
	return bytes.Clone(sealed[crc32.Size:]), nil
}

// Visit ends a Load whose records have been read: it calls visit for each, up to the first error.
func Visit(records []Change, visit func(key string, value []byte) error) error {
	for _, r := range records {
		if err := visit(r.Key, r.Value); err != nil {
			return err
		}
	}
	return nil
}
