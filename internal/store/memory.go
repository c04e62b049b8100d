package store

import (
	"bytes"
	"maps"
	"slices"
	"sync"
)

// Memory is a Store that lasts as long as its process.
type Memory struct {
	mu           sync.Mutex
	values       map[string][]byte // nil once closed
	beforeCommit func([]Change) error
	loadErr      error
}

// NewMemory returns an empty store.
func NewMemory() *Memory {
	return &Memory{values: map[string][]byte{}}
}

// BeforeCommit makes each later Commit call hook first, and fail with its error, having changed nothing.
// The hook may block, as a slow disk does, without holding up Load. A nil hook ends this.
func (m *Memory) BeforeCommit(hook func(changes []Change) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.beforeCommit = hook
}

// FailLoads makes each later Load and Fetch fail with err. A nil err ends this.
func (m *Memory) FailLoads(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.loadErr = err
}

// Load implements Store.
func (m *Memory) Load(visit func(key string, value []byte) error) error {
	m.mu.Lock()
	snapshot, err := maps.Clone(m.values), m.loadErr
	m.mu.Unlock()
	if snapshot == nil {
		return ErrClosed
	}
	if err != nil {
		return err
	}
	maps.DeleteFunc(snapshot, func(key string, _ []byte) bool { return Archived(key) })
	for _, key := range slices.Sorted(maps.Keys(snapshot)) {
		if err := visit(key, bytes.Clone(snapshot[key])); err != nil {
			return err
		}
	}
	return nil
}

// Fetch implements Store.
func (m *Memory) Fetch(key string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil {
		return nil, ErrClosed
	}
	return bytes.Clone(m.values[key]), m.loadErr
}

// Format implements Store.
func (*Memory) Format() uint64 { return Format }

// Commit implements Store.
func (m *Memory) Commit(changes []Change) error {
	if err := CheckKeys(changes); err != nil {
		return err
	}
	m.mu.Lock()
	hook := m.beforeCommit
	m.mu.Unlock()
	if hook != nil {
		if err := hook(changes); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil {
		return ErrClosed
	}
	for _, c := range changes {
		if c.Value == nil {
			delete(m.values, c.Key)
		} else {
			m.values[c.Key] = bytes.Clone(c.Value)
		}
	}
	return nil
}

// Close implements Store.
func (m *Memory) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.values = nil
	return nil
}
