package bolt

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"io"
	"os"

	"github.com/slotwise/slotwise/internal/store"
)

// bbolt trusts its pages: a wrong number can send it round a loop or make it fault in a goroutine of its own,
// where no recover helps, and a damaged meta page silently undoes the last commit. So this file reads
// version 2 of bbolt's layout with suspicion.
const (
	boltMagic   = 0xED0CDAED
	boltVersion = 2

	pageHeaderLen   = 16 // id 8, flags 2, count 2, overflow 4
	metaLen         = 64 // magic 4, version 4, page size 4, flags 4, root bucket 16, free list 8, pages 8, txid 8, checksum 8
	elementLen      = 16 // in a branch: offset 4, key length 4, page 8; in a leaf: flags 4, offset 4, key length 4, value length 4
	bucketHeaderLen = 16 // root page 8 (0 if the page follows inline), sequence 8

	branchPage    = 1
	leafPage      = 2
	bucketElement = 1

	maxDepth = 100
)

var native = binary.NativeEndian

// A meta page says where a snapshot starts. Commits write the first two pages in turn.
type meta struct {
	pageSize, root, pages, txid uint64
}

// readMeta returns the later meta page. Each lies within one sector, which a disk writes whole, so a crash
// leaves both sound.
func readMeta(file *os.File) (meta, error) {
	info, err := file.Stat()
	if err != nil {
		return meta{}, err
	}
	latest, err := readMetaAt(file, 0)
	if err != nil {
		return meta{}, err
	}
	other, err := readMetaAt(file, int64(latest.pageSize))
	if err != nil {
		return meta{}, err
	}
	if other.txid > latest.txid {
		latest = other
	}
	if latest.pages > uint64(info.Size())/latest.pageSize {
		return meta{}, fmt.Errorf("%w: the file is cut short, to %d bytes of %d", store.ErrDamaged, info.Size(), latest.pages*latest.pageSize)
	}
	return latest, nil
}

func readMetaAt(file *os.File, offset int64) (meta, error) {
	var page [pageHeaderLen + metaLen]byte
	n, err := file.ReadAt(page[:], offset)
	if err != nil && err != io.EOF {
		return meta{}, err
	}
	fields := page[pageHeaderLen:]
	m := meta{
		pageSize: uint64(native.Uint32(fields[8:])), root: native.Uint64(fields[16:]),
		pages: native.Uint64(fields[40:]), txid: native.Uint64(fields[48:]),
	}
	sum := fnv.New64a()
	sum.Write(fields[:56])
	switch {
	case offset == 0 && n > 0 && native.Uint32(fields) != boltMagic:
		return meta{}, fmt.Errorf("%w, or its start was overwritten", store.ErrForeign)
	case n < len(page):
		return meta{}, fmt.Errorf("%w: the file is cut short", store.ErrDamaged)
	case sum.Sum64() != native.Uint64(fields[56:]) || native.Uint32(fields[4:]) != boltVersion || m.pageSize < uint64(len(page)):
		return meta{}, fmt.Errorf("%w: the meta page at byte %d is unreadable", store.ErrDamaged, offset)
	}
	return m, nil
}

// rewriteMetaPages makes durable a commit whose last sync failed. Another sync alone would not, because the
// system may have marked the page as clean.
func rewriteMetaPages(file *os.File) error {
	latest, err := readMeta(file)
	if err != nil {
		return err
	}
	pages := make([]byte, 2*latest.pageSize)
	if _, err := file.ReadAt(pages, 0); err != nil {
		return err
	}
	if _, err := file.WriteAt(pages, 0); err != nil {
		return err
	}
	return file.Sync()
}

// checkPages makes sure that a snapshot's pages form trees of ordered keys, and lie within the file.
func checkPages(file *os.File, m meta) error {
	c := &pageChecker{file: file, meta: m, used: make([]bool, m.pages)}
	return c.page(m.root, keyRange{}, 0)
}

type pageChecker struct {
	meta
	file    *os.File
	used    []bool
	buffers [maxDepth][]byte
}

// A keyRange is what a branch says of its child: the first key, and a key above all. Either may be nil.
type keyRange struct{ first, limit []byte }

func badPage(id uint64, what string) error {
	return fmt.Errorf("%w: page %d %s", store.ErrDamaged, id, what)
}

func (c *pageChecker) page(id uint64, keys keyRange, depth int) error {
	if id < 2 || id >= c.pages || depth >= maxDepth {
		return badPage(id, "is out of range")
	}
	page, err := c.read(id, 1, depth)
	if err != nil {
		return err
	}
	span := 1 + uint64(native.Uint32(page[12:]))
	if native.Uint64(page) != id || span > c.pages-id {
		return badPage(id, "has a wrong header")
	}
	for i := id; i < id+span; i++ {
		if c.used[i] {
			return badPage(i, "is used twice")
		}
		c.used[i] = true
	}
	if keys.first == nil && isLoneValue(page, span*c.pageSize) {
		return nil
	}
	if span > 1 {
		page, err = c.read(id, span, depth)
		if err != nil {
			return err
		}
	}
	return c.elements(id, page, keys, depth)
}

// isLoneValue reports whether a page starts a sound leaf of so many bytes, with one plain value. Such a leaf has no
// order to check, so the rest of it need not be read.
func isLoneValue(page []byte, size uint64) bool {
	field := func(n int) uint64 { return uint64(native.Uint32(page[pageHeaderLen+4*n:])) }
	flags, offset, keyLen, valueLen := field(0), field(1), field(2), field(3)
	return native.Uint16(page[8:]) == leafPage && native.Uint16(page[10:]) == 1 &&
		flags == 0 && keyLen > 0 && pageHeaderLen+offset+keyLen+valueLen <= size
}

func (c *pageChecker) read(id, span uint64, depth int) ([]byte, error) {
	size := span * c.pageSize
	if uint64(len(c.buffers[depth])) < size {
		c.buffers[depth] = make([]byte, size)
	}
	page := c.buffers[depth][:size]
	_, err := c.file.ReadAt(page, int64(id*c.pageSize))
	return page, err
}

// elements checks them from last to first, so that each key is the limit of those before it.
func (c *pageChecker) elements(id uint64, page []byte, keys keyRange, depth int) error {
	kind, count := native.Uint16(page[8:]), int(native.Uint16(page[10:]))
	mayBeEmpty := kind == leafPage && keys.first == nil
	if kind != branchPage && kind != leafPage || count == 0 && !mayBeEmpty || pageHeaderLen+count*elementLen > len(page) {
		return badPage(id, "has a wrong header")
	}
	limit := keys.limit
	for i := count - 1; i >= 0; i-- {
		element := page[pageHeaderLen+i*elementLen:]
		field := func(n int) uint64 { return uint64(native.Uint32(element[4*n:])) }
		flags, offset, keyLen, valueLen := field(0), field(1), field(2), field(3)
		if kind == branchPage {
			flags, offset, keyLen, valueLen = 0, field(0), field(1), 0
		}
		if flags > bucketElement || keyLen == 0 || offset+keyLen+valueLen > uint64(len(element)) {
			return badPage(id, "has a wrong element")
		}
		key, value := element[offset:][:keyLen], element[offset+keyLen:][:valueLen]
		if limit != nil && bytes.Compare(key, limit) >= 0 || i == 0 && keys.first != nil && !bytes.Equal(key, keys.first) {
			return badPage(id, "has a key out of order")
		}
		var err error
		if kind == branchPage {
			err = c.page(native.Uint64(element[8:]), keyRange{key, limit}, depth+1)
		} else if flags == bucketElement {
			err = c.bucket(id, value, depth+1)
		}
		if err != nil {
			return err
		}
		limit = key
	}
	return nil
}

func (c *pageChecker) bucket(id uint64, value []byte, depth int) error {
	if len(value) >= bucketHeaderLen && native.Uint64(value) != 0 {
		return c.page(native.Uint64(value), keyRange{}, depth)
	}
	if len(value) < bucketHeaderLen+pageHeaderLen || native.Uint16(value[bucketHeaderLen+8:]) != leafPage || depth >= maxDepth {
		return badPage(id, "has a wrong bucket")
	}
	return c.elements(id, value[bucketHeaderLen:], keyRange{}, depth)
}
