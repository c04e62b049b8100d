package bolt

import (
	"encoding/binary"
	"errors"
	"fmt"

	"go.etcd.io/bbolt"

	"github.com/slotwise/slotwise/internal/store"
)

var (
	headerBucket  = []byte("slotwise")
	recordsBucket = []byte("records")
	formatKey     = []byte("format")
	digestKey     = []byte("digest")
	largeValueKey = []byte("value")
)

const largeValue = 4096

func createBuckets(tx *bbolt.Tx) error {
	header, err := tx.CreateBucket(headerBucket)
	if err != nil {
		return err
	}
	_, err = tx.CreateBucket(recordsBucket)
	return errors.Join(err, putNumber(header, formatKey, store.Format), putNumber(header, digestKey, 0))
}

func putNumber(header *bbolt.Bucket, key []byte, n uint64) error {
	return header.Put(key, store.Seal(key, binary.BigEndian.AppendUint64(nil, n)))
}

func getNumber(header *bbolt.Bucket, key []byte) (uint64, error) {
	value, err := store.Unseal(key, header.Get(key))
	if err != nil || len(value) != 8 {
		return 0, fmt.Errorf("%w: its %s cannot be read", store.ErrDamaged, key)
	}
	return binary.BigEndian.Uint64(value), nil
}

// openRecords checks the header.
func openRecords(tx *bbolt.Tx) (records *bbolt.Bucket, digest uint64, err error) {
	header := tx.Bucket(headerBucket)
	if header == nil {
		return nil, 0, fmt.Errorf("%w: it is another program's bbolt database", store.ErrForeign)
	}
	format, err := getNumber(header, formatKey)
	if err != nil {
		return nil, 0, err
	}
	if err := store.CheckFormat(format); err != nil {
		return nil, 0, err
	}
	records = tx.Bucket(recordsBucket)
	if records == nil {
		return nil, 0, fmt.Errorf("%w: its records are missing", store.ErrDamaged)
	}
	digest, err = getNumber(header, digestKey)
	return records, digest, err
}

// share returns a record's term of the digest.
func share(sealed []byte) uint64 {
	var checksum [4]byte
	copy(checksum[:], sealed)
	return 1<<32 + uint64(binary.LittleEndian.Uint32(checksum[:]))
}

func readRecords(tx *bbolt.Tx, found func(key, value []byte)) error {
	records, digest, err := openRecords(tx)
	if err != nil {
		return err
	}
	cursor := records.Cursor()
	for key, sealed := cursor.First(); key != nil; key, sealed = cursor.Next() {
		if sealed == nil {
			sealed = getLarge(records, key)
		}
		value, err := store.Unseal(key, sealed)
		if err != nil {
			return err
		}
		digest -= share(sealed)
		found(key, value)
	}
	if digest != 0 {
		return fmt.Errorf("%w: records are missing or out of date", store.ErrDamaged)
	}
	return nil
}

// writeRecords needs changes to distinct keys.
func writeRecords(tx *bbolt.Tx, changes []store.Change) error {
	records, digest, err := openRecords(tx)
	if err != nil {
		return err
	}
	for _, c := range changes {
		key := []byte(c.Key)
		if old := records.Get(key); old != nil {
			digest -= share(old)
			if c.Value == nil || len(c.Value) > largeValue {
				err = records.Delete(key)
			}
		} else if old := getLarge(records, key); old != nil {
			digest -= share(old)
			err = records.DeleteBucket(key)
		}
		if err == nil && c.Value != nil {
			sealed := store.Seal(key, c.Value)
			digest += share(sealed)
			if len(c.Value) > largeValue {
				err = putLarge(records, key, sealed)
			} else {
				err = records.Put(key, sealed)
			}
		}
		if err != nil {
			return fmt.Errorf("record %.80q: %w", key, err)
		}
	}
	return putNumber(tx.Bucket(headerBucket), digestKey, digest)
}

func putLarge(records *bbolt.Bucket, key, sealed []byte) error {
	own, err := records.CreateBucket(key)
	if err != nil {
		return err
	}
	return own.Put(largeValueKey, sealed)
}

func getLarge(records *bbolt.Bucket, key []byte) []byte {
	if own := records.Bucket(key); own != nil {
		return own.Get(largeValueKey)
	}
	return nil
}
