package etcd

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/store"
)

const (
	formatKey   = "format"
	leaderKey   = "leader"
	sequenceKey = "sequence"
	loggedKey   = "logged"
	dataFolder  = "data/"
	partFolder  = "part/"
	logFolder   = "log/"

	partLen = 64 << 10
)

// placeIn returns where a record's key lies in dataFolder or partFolder. The archive has its own of each.
func placeIn(folder, key string) string {
	if name, ok := strings.CutPrefix(key, store.ArchivePrefix); ok {
		return store.ArchivePrefix + folder + name
	}
	return folder + key
}

// keyIn undoes placeIn, and reports whether the name is one of that folder.
func keyIn(folder, name string) (string, bool) {
	if rest, ok := strings.CutPrefix(name, store.ArchivePrefix+folder); ok {
		return store.ArchivePrefix + rest, true
	}
	return strings.CutPrefix(name, folder)
}

func partKey(key string, n int) string { return fmt.Sprintf("%s/%08x", placeIn(partFolder, key), n) }

// ownerOfPart undoes partKey.
func ownerOfPart(name string) string {
	key, _ := keyIn(partFolder, name[:max(0, len(name)-len("/00000000"))])
	return key
}

// split turns changes to distinct records into changes to etcd's keys, and brings parts up to date.
func split(changes []store.Change, parts map[string]int) []store.Change {
	writes := make([]store.Change, 0, len(changes))
	for _, c := range changes {
		record, further := store.Change{Key: placeIn(dataFolder, c.Key)}, 0
		if c.Value != nil {
			pieces := slices.Collect(slices.Chunk(store.Seal([]byte(c.Key), c.Value), partLen))
			further = len(pieces) - 1
			record.Value = append(binary.AppendUvarint(nil, uint64(further)), pieces[0]...)
			for n := 1; n <= further; n++ {
				writes = append(writes, store.Change{Key: partKey(c.Key, n), Value: pieces[n]})
			}
		}
		writes = append(writes, record)
		for n := further + 1; n <= parts[c.Key]; n++ {
			writes = append(writes, store.Change{Key: partKey(c.Key, n)})
		}
		delete(parts, c.Key)
		if further > 0 {
			parts[c.Key] = further
		}
	}
	return writes
}

// join returns the records that etcd's keys hold, in order.
func join(keys map[string][]byte) ([]store.Change, error) {
	records := make([]store.Change, 0, len(keys))
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		key, ok := keyIn(dataFolder, name)
		if !ok {
			continue
		}
		further, width := binary.Uvarint(keys[name])
		if width <= 0 || further > uint64(len(keys)) {
			return nil, fmt.Errorf("%w: record %.80q cannot be read", store.ErrDamaged, key)
		}
		sealed := slices.Clip(keys[name][width:])
		for n := range int(further) {
			sealed = append(sealed, keys[partKey(key, n+1)]...)
		}
		value, err := store.Unseal([]byte(key), sealed)
		if err != nil {
			return nil, err
		}
		records = append(records, store.Change{Key: key, Value: value})
	}
	return records, nil
}
