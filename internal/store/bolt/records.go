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
	archiveBucket = []byte("archive")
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

// A header is what a snapshot says of itself.
type header struct {
	format, digest uint64
	records        *bbolt.Bucket
}

func readHeader(tx *bbolt.Tx) (head header, err error) {
	numbers := tx.Bucket(headerBucket)
	if numbers == nil {
		return head, fmt.Errorf("%w: it is another program's bbolt database", store.ErrForeign)
	}
	head.format, err = getNumber(numbers, formatKey)
	if err != nil {
		return head, err
	}
	if err := store.CheckFormat(head.format); err != nil {
		return head, err
	}
	head.records = tx.Bucket(recordsBucket)
	if head.records == nil {
		return head, fmt.Errorf("%w: its records are missing", store.ErrDamaged)
	}
	head.digest, err = getNumber(numbers, digestKey)
	return head, err
}

// share returns a record's term of the digest.
func share(sealed []byte) uint64 {
	var checksum [4]byte
	copy(checksum[:], sealed)
	return 1<<32 + uint64(binary.LittleEndian.Uint32(checksum[:]))
}

func readRecords(head header, found func(key, value []byte)) error {
	records, digest := head.records, head.digest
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

// writeRecords needs changes to distinct keys. It brings an older format up to date in the same transaction.
func writeRecords(tx *bbolt.Tx, changes []store.Change) error {
	head, err := readHeader(tx)
	if err != nil {
		return err
	}
	archive, err := tx.CreateBucketIfNotExists(archiveBucket)
	if err != nil {
		return err
	}
	for _, c := range changes {
		if store.Archived(c.Key) {
			_, err = writeRecord(archive, c)
		} else {
			var growth uint64
			growth, err = writeRecord(head.records, c)
			head.digest += growth
		}
		if err != nil {
			return fmt.Errorf("record %.80q: %w", c.Key, err)
		}
	}
	numbers := tx.Bucket(headerBucket)
	return errors.Join(putNumber(numbers, formatKey, store.Format), putNumber(numbers, digestKey, head.digest))
}

// writeRecord returns what the change adds to a digest.
func writeRecord(records *bbolt.Bucket, c store.Change) (growth uint64, err error) {
	key := []byte(c.Key)
	if old := records.Get(key); old != nil {
		growth -= share(old)
		if c.Value == nil || len(c.Value) > largeValue {
			err = records.Delete(key)
		}
	} else if old := getLarge(records, key); old != nil {
		growth -= share(old)
		err = records.DeleteBucket(key)
	}
	if err != nil || c.Value == nil {
		return growth, err
	}
	sealed := store.Seal(key, c.Value)
	growth += share(sealed)
	if len(c.Value) > largeValue {
		return growth, putLarge(records, key, sealed)
	}
	return growth, records.Put(key, sealed)
}

func getSealed(records *bbolt.Bucket, key []byte) []byte {
	if sealed := records.Get(key); sealed != nil {
		return sealed
	}
	return getLarge(records, key)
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
