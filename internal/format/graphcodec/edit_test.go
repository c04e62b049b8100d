package graphcodec

import (
	"bytes"
	"encoding/hex"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
)

// randomEdit may make a cycle or a second root, and then fails.
func randomEdit(g *graph.Graph, rng *rand.Rand) (*graph.Graph, error) {
	b := g.Edit()
	for range 1 + rng.IntN(3) {
		b.Add(randomSpec(rng, int64(b.Len())))
	}
	for range rng.IntN(8) {
		subsystem := pick(rng, graph.Containment, "power", "water")
		v, w := graph.Vertex(rng.IntN(b.Len())), graph.Vertex(b.Len()-1-rng.IntN(min(b.Len(), 5)))
		switch rng.IntN(12) {
		case 0, 1:
			b.Remove(pick(rng, v, w))
		case 2:
			b.SetPath(subsystem, v, pick(rng, "", "/elsewhere", "/core0"))
		case 3:
			b.SetRoot(subsystem, v)
		case 4, 5, 6:
			if s := pick(rng, g.Subsystems()...); g.Has(v) && len(s.Children(v)) > 0 {
				w = s.Children(v)[0]
			}
			b.MoveEdge(subsystem, v, w)
		default:
			b.AddEdge(subsystem, v, w)
		}
	}
	return b.Build()
}

func encodeEdit(t testing.TB, old, g *graph.Graph) []byte {
	t.Helper()
	data, err := EncodeEdit(old, g)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestAGraphAndItsEditsSurvive(t *testing.T) {
	applied := 0
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 0))
		g := randomGraph(t, rng)
		stored := checkRoundTrip(t, g)
		for step := range 8 {
			next, err := randomEdit(g, rng)
			if err != nil {
				continue
			}
			stored, err = ApplyEdit(stored, encodeEdit(t, g, next))
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			if !bytes.Equal(Encode(next), Encode(stored)) {
				t.Fatalf("seed %d (-edited +applied):\n%s", seed, cmp.Diff(describe(next), describe(stored)))
			}
			if step == 3 { // the store starts afresh from the whole graph
				stored = checkRoundTrip(t, next)
			}
			g = next
			applied++
		}
	}
	if applied < 400 {
		t.Errorf("only %d edits were valid", applied)
	}
}

// replaceNode removes the first node of a machine, and adds a copy.
func replaceNode(t testing.TB, g *graph.Graph) *graph.Graph {
	b, s := g.Edit(), g.Subsystem(graph.Containment)
	var replace func(v, parent graph.Vertex)
	replace = func(v, parent graph.Vertex) {
		b.Remove(v)
		twin := b.Add(graph.Spec{Type: g.TypeName(v), Basename: g.Basename(v), ID: g.ID(v), UniqID: g.UniqID(v), Rank: -1, Size: 1})
		b.AddEdge(graph.Containment, parent, twin)
		for _, child := range s.Children(v) {
			replace(child, twin)
		}
	}
	replace(2, 1)
	return build(t, b)
}

func TestAnEditIsSmallOnAnyMachine(t *testing.T) {
	for _, racks := range []int{1, 10} {
		g := machine(t, racks)
		if data := encodeEdit(t, g, replaceNode(t, g)); len(data) > 500 {
			t.Errorf("replacing a node of %d racks takes %d bytes", racks, len(data))
		}
	}
}

// sampleEdit uses every part of the layout.
func sampleEdit(t testing.TB) []byte {
	g := sample(t)
	b := g.Edit()
	b.Remove(5)
	fan := b.Add(graph.Spec{Type: "fan", Basename: "f", Name: "front", UniqID: 9, Size: 1})
	b.SetRoot("air", fan)
	b.AddEdge("air", fan, 0)
	b.MoveEdge("air", 0, 6)
	b.SetPath("power", fan, "/feed/front")
	return encodeEdit(t, g, build(t, b))
}

func TestADamagedEditIsRefused(t *testing.T) {
	g, data := sample(t), sampleEdit(t)
	for i := range data {
		if _, err := ApplyEdit(g, data[:i]); err == nil {
			t.Errorf("the first %d bytes apply", i)
		}
		if _, err := ApplyEdit(g, seal(slices.Clone(data[:i]))); err == nil && i != len(data)-crc32.Size {
			t.Errorf("the first %d bytes apply with a checksum of their own", i)
		}
		for bit := range 8 {
			flipped := slices.Clone(data)
			flipped[i] ^= 1 << bit
			if _, err := ApplyEdit(g, flipped); err == nil {
				t.Errorf("bit %d of byte %d can flip", bit, i)
			}
		}
	}
}

func TestAnEditOfAnotherGraphIsRefused(t *testing.T) {
	_, err := EncodeEdit(sample(t), build(t, sample(t).Edit()))
	graphtest.WantError(t, err, "not a direct edit")
	_, err = ApplyEdit(sample(t), Encode(sample(t)))
	graphtest.WantError(t, err, "not an encoded edit")
	_, err = ApplyEdit(machine(t, 0), sampleEdit(t))
	graphtest.WantError(t, err, "for a graph of 10 vertices, not one of 1")
	b := sample(t).Edit()
	b.Remove(5)
	_, err = ApplyEdit(build(t, b), sampleEdit(t))
	graphtest.WantError(t, err, "removes vertex 5")
}

// editVersion1 is sampleEdit as stores hold it. It must apply for good.
const editVersion1 = "5357454449540a010a0d07636c757374657204636f726506736f636b657403677075046e6f6465047261636b04736c6f7408" +
	"786f725f736c6f74037373640c73746f726167655f6e6f646503706475066d656d6f72790366616e010c0166000200000101" +
	"000201000001001201000001000566726f6e740101000a030b636f6e7461696e6d656e740105706f77657200036169720b02" +
	"01000801000201001401001301000001000c01010a0b2f666565642f66726f6e7407884cf7"

func TestTheFirstVersionOfEditsStaysTheSame(t *testing.T) {
	if got := hex.EncodeToString(sampleEdit(t)); got != editVersion1 {
		t.Errorf("the encoding is now %s", got)
	}
}

// FuzzApplyEdit adds the checksum itself, so that the input reaches the parser.
func FuzzApplyEdit(f *testing.F) {
	g, err := Decode(Encode(sample(f)), graph.Limits{Vertices: 200})
	if err != nil {
		f.Fatal(err)
	}
	data := sampleEdit(f)
	f.Add(data[len(editMagic) : len(data)-crc32.Size])
	f.Fuzz(func(t *testing.T, data []byte) {
		if edited, err := ApplyEdit(g, seal(append([]byte(editMagic), data...))); err == nil {
			checkRoundTrip(t, edited)
		}
	})
}

func BenchmarkEdit(b *testing.B) {
	g := machine(b, 176)
	edited := replaceNode(b, g)
	data := encodeEdit(b, g, edited)
	b.Run("encode", func(b *testing.B) {
		for b.Loop() {
			encodeEdit(b, g, edited)
		}
		b.ReportMetric(float64(len(data)), "bytes")
	})
	b.Run("apply", func(b *testing.B) {
		for b.Loop() {
			if _, err := ApplyEdit(g, data); err != nil {
				b.Fatal(err)
			}
		}
	})
}
