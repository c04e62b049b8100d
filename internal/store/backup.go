package store

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const backupMagic = "slotwise backup\n"

// ErrNotEmpty is Restore's refusal of a store that holds anything.
var ErrNotEmpty = errors.New("the store is not empty; restore into a new one")

// Backup writes one snapshot of s: the line "slotwise backup", Format in 4 bytes (big-endian), the records
// in key order as AppendChange writes them, and the SHA-256 of all that. A slow w does not hold up Commit.
func Backup(w io.Writer, s Loader) error {
	sum := sha256.New()
	out := bufio.NewWriterSize(io.MultiWriter(w, sum), 64<<10)
	write := func(data []byte) error {
		_, err := out.Write(data)
		return err
	}
	err := write(binary.BigEndian.AppendUint32([]byte(backupMagic), Format))
	if err == nil {
		err = s.Load(func(key string, value []byte) error {
			return write(AppendChange(out.AvailableBuffer(), Change{key, value}))
		})
	}
	if err == nil {
		err = out.Flush()
	}
	if err == nil {
		_, err = w.Write(sum.Sum(nil))
	}
	if err != nil {
		return fmt.Errorf("cannot write the backup: %w", err)
	}
	return nil
}

// Restore fills an empty store, which nothing else may be writing to, from a backup. It checks the whole
// backup first, and then makes one Commit.
func Restore(r io.Reader, s Store) error {
	if err := s.Load(func(string, []byte) error { return ErrNotEmpty }); err != nil {
		return err
	}
	records, err := readBackup(r)
	if err != nil {
		return fmt.Errorf("cannot read the backup: %w", err)
	}
	return s.Commit(records)
}

func readBackup(r io.Reader) ([]Change, error) {
	const headerLen = len(backupMagic) + 4
	var all bytes.Buffer
	if _, err := all.ReadFrom(io.LimitReader(r, int64(headerLen))); err != nil {
		return nil, err
	}
	header := all.Bytes()
	if !strings.HasPrefix(backupMagic, string(header[:min(len(header), len(backupMagic))])) {
		return nil, fmt.Errorf("%w: it starts with %q; give a backup as it was written, not compressed or converted", ErrForeign, header)
	}
	if len(header) < headerLen {
		return nil, fmt.Errorf("%w: it ends after %d bytes", ErrDamaged, len(header))
	}
	if err := CheckFormat(uint64(binary.BigEndian.Uint32(header[len(backupMagic):]))); err != nil {
		return nil, err
	}
	if _, err := all.ReadFrom(r); err != nil {
		return nil, err
	}
	data, end := all.Bytes(), all.Len()-sha256.Size
	if end < headerLen || sha256.Sum256(data[:end]) != [sha256.Size]byte(data[end:]) {
		return nil, fmt.Errorf("%w: its checksum is wrong, so it was cut short or changed", ErrDamaged)
	}
	records, err := ParseChanges(data[headerLen:end])
	if slices.ContainsFunc(records, func(c Change) bool { return c.Value == nil }) {
		return nil, fmt.Errorf("%w: a record has no value", ErrDamaged)
	}
	return records, err
}
