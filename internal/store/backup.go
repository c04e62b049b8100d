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

// Backup writes one snapshot of s: the line "slotwise backup", its format in 4 bytes (big-endian), the records in
// key order as AppendChange writes them, each label after its archived value, and the SHA-256 of all that.
// A slow w does not hold up Commit. What leaves the archive meanwhile may be left out.
func Backup(w io.Writer, s Loader) error {
	if err := writeBackup(w, s); err != nil {
		return fmt.Errorf("cannot write the backup: %w", err)
	}
	return nil
}

func writeBackup(w io.Writer, s Loader) error {
	var records []Change
	err := s.Load(func(key string, value []byte) error {
		records = append(records, Change{key, value})
		return nil
	})
	if err != nil {
		return err
	}
	sum := sha256.New()
	out := bufio.NewWriterSize(io.MultiWriter(w, sum), 64<<10)
	// The format is asked for after the records, so that it is not older than they are.
	next := binary.BigEndian.AppendUint32([]byte(backupMagic), uint32(s.Format()))
	if _, err := out.Write(next); err != nil {
		return err
	}
	for _, record := range records {
		next = out.AvailableBuffer()
		if name, ok := strings.CutPrefix(record.Key, LabelPrefix); ok {
			value, err := s.Fetch(ArchivePrefix + name)
			if err != nil {
				return err
			}
			if value == nil {
				continue
			}
			next = AppendChange(next, Change{ArchivePrefix + name, value})
		}
		if _, err := out.Write(AppendChange(next, record)); err != nil {
			return err
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	_, err = w.Write(sum.Sum(nil))
	return err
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
