package jgf_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/jgf"
)

// machine writes racks of 64 nodes, each of 121 vertices, with every key spelled out.
func machine(racks int) (doc []byte, vertices int) {
	type placed struct {
		path   string
		uniqID int
	}
	doc = []byte(`{"graph": {"nodes": [`)
	var edges []byte
	add := func(parent placed, typ string, id, rank int) placed {
		v := placed{fmt.Sprintf("%s/%s%d", parent.path, typ, id), vertices}
		doc = fmt.Appendf(doc, `{"id": "%d", "metadata": {"type": %q, "basename": %[2]q, "name": "%[2]s%d", "id": %[3]d, "uniq_id": %[1]d, `+
			`"rank": %[4]d, "exclusive": false, "unit": "", "size": 1, "paths": {"containment": %q}}},`, v.uniqID, typ, id, rank, v.path)
		vertices++
		if vertices > 1 {
			edges = fmt.Appendf(edges, `{"source": "%d", "target": "%d", "metadata": {"subsystem": "containment"}},`, parent.uniqID, v.uniqID)
		}
		return v
	}
	root := add(placed{}, "cluster", 0, -1)
	for r := range racks {
		rack := add(root, "rack", r, -1)
		for rank := 64 * r; rank < 64*(r+1); rank++ {
			host := add(rack, "node", rank, rank)
			for s := range 4 {
				socket := add(host, "socket", s, rank)
				for i := range 24 {
					add(socket, "core", 24*s+i, rank)
				}
				add(socket, "gpu", s, rank)
				for i := range 4 {
					add(socket, "memory", 4*s+i, rank)
				}
			}
		}
	}
	return fmt.Appendf(doc[:len(doc)-1], `], "edges": [%s]}}`, edges[:len(edges)-1]), vertices
}

func TestReadAllocatesLessThanOnceAVertex(t *testing.T) {
	doc, vertices := machine(1)
	allocations := testing.AllocsPerRun(1, func() {
		if g, err := jgf.Read(bytes.NewReader(doc), graph.Limits{}); err != nil || g.Len() != vertices {
			t.Fatalf("error %v, or not %d vertices", err, vertices)
		}
	})
	if allocations > float64(vertices)/4 {
		t.Errorf("%v allocations for %d vertices", allocations, vertices)
	}
}

func BenchmarkRead(b *testing.B) {
	for _, racks := range []int{16, 176} {
		b.Run(fmt.Sprintf("nodes=%d", 64*racks), func(b *testing.B) {
			doc, _ := machine(racks)
			b.SetBytes(int64(len(doc)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := jgf.Read(bytes.NewReader(doc), graph.Limits{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
