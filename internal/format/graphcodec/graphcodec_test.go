package graphcodec

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
)

func build(t testing.TB, b *graph.Builder) *graph.Graph {
	t.Helper()
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// describe adds the vertices' numbers, and what their paths lead to, to graphtest.Describe.
func describe(g *graph.Graph) []string {
	lines := append(graphtest.Describe(g), fmt.Sprint("length ", g.Len()))
	for v := range graph.Vertex(g.Len()) {
		for _, s := range g.Subsystems() {
			if g.Has(v) {
				lines = append(lines, fmt.Sprint(v, g.Lookup(s.Path(v))))
			}
		}
	}
	return lines
}

func checkRoundTrip(t *testing.T, g *graph.Graph) *graph.Graph {
	t.Helper()
	data := Encode(g)
	decoded, err := Decode(data, graph.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(describe(g), describe(decoded)); diff != "" {
		t.Fatalf("(-encoded +decoded):\n%s", diff)
	}
	if !bytes.Equal(data, Encode(decoded)) {
		t.Fatal("the decoded graph has another encoding")
	}
	return decoded
}

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func randomSpec(rng *rand.Rand, v int64) graph.Spec {
	spec := graph.Spec{
		Type: pick(rng, "core", "core", "pdu", "memory"), Basename: pick(rng, "core", "core", "", "a/b"),
		Name: pick(rng, "", "", "", "odd\x00\xff"), ID: pick(rng, v, v, v%3, -1, -2, math.MinInt64, math.MaxInt64),
		UniqID: pick(rng, v, v, v, rng.Int64()), Rank: pick[int64](rng, -1, -1, 3, math.MaxInt32),
		Size: pick[int64](rng, 1, 1, 0, 1<<50), Unit: pick(rng, "", "GB"), Down: rng.IntN(5) == 0,
	}
	for range rng.IntN(3) {
		spec.Properties = append(spec.Properties, graph.Property{Key: pick(rng, "", "a", "b"), Value: pick(rng, "", "x")})
	}
	return spec
}

func randomGraph(t testing.TB, rng *rand.Rand) *graph.Graph {
	b := graph.NewBuilder(graph.Limits{})
	b.DeclareType(pick(rng, "unused", "memory"))
	n := rng.IntN(30)
	for v := range int64(n) {
		b.Add(randomSpec(rng, v))
	}
	for _, name := range []string{"power", graph.Containment, "network"} {
		if n == 0 || rng.IntN(4) == 0 {
			continue
		}
		topDown := rng.Perm(n)
		b.SetRoot(name, graph.Vertex(topDown[pick(rng, 0, 0, 0, n/2)]))
		for range rng.IntN(3 * n) {
			if i, j := rng.IntN(n), rng.IntN(n); i != j {
				b.AddEdge(name, graph.Vertex(topDown[min(i, j)]), graph.Vertex(topDown[max(i, j)]))
			}
		}
		for range rng.IntN(4) {
			b.SetPath(name, graph.Vertex(rng.IntN(n)), pick(rng, "", "/elsewhere", "/core0", "bare"))
		}
	}
	for range rng.IntN(1 + n/4) {
		b.Remove(graph.Vertex(rng.IntN(n)))
	}
	return build(t, b)
}

// machine has racks of 64 nodes, each with 4 sockets of 24 cores, a GPU and 4 memory pools.
func machine(t testing.TB, racks int) *graph.Graph {
	b := graph.NewBuilder(graph.Limits{})
	add := func(parent graph.Vertex, typ string, id int) graph.Vertex {
		v := b.Add(graph.Spec{Type: typ, Basename: typ, ID: int64(id), UniqID: int64(b.Len()), Rank: -1, Size: 1})
		if parent == graph.None {
			b.SetRoot(graph.Containment, v)
		} else {
			b.AddEdge(graph.Containment, parent, v)
		}
		return v
	}
	cluster := add(graph.None, "cluster", 0)
	for r := range racks {
		rack := add(cluster, "rack", r)
		for n := range 64 {
			node := add(rack, "node", r*64+n)
			for s := range 4 {
				socket := add(node, "socket", s)
				for c := range 24 {
					add(socket, "core", s*24+c)
				}
				add(socket, "gpu", s)
				for m := range 4 {
					add(socket, "memory", s*4+m)
				}
			}
		}
	}
	return build(t, b)
}

// sample uses every part of the layout.
func sample(t testing.TB) *graph.Graph {
	b := graph.NewBuilder(graph.Limits{})
	node := b.Add(graph.Spec{Type: "node", Basename: "n", Name: "login", ID: -1, UniqID: 70, Rank: 2, Size: 1,
		Down: true, Properties: []graph.Property{{Key: "arch", Value: "arm"}}})
	b.Remove(b.Add(graph.Spec{Type: "pdu"}))
	b.SetRoot(graph.Containment, node)
	for i := range int64(8) {
		pool := b.Add(graph.Spec{Type: "memory", Basename: "m", ID: i % 2, UniqID: i, Rank: 2, Size: 32, Unit: "GB"})
		b.AddEdge(graph.Containment, node, pool)
	}
	b.AddEdge("power", 3, 4)
	b.AddEdge("power", 2, 4)
	b.SetPath("power", 3, "/feed")
	return build(t, b)
}

func TestRandomGraphsSurvive(t *testing.T) {
	for seed := range uint64(500) {
		g := randomGraph(t, rand.New(rand.NewPCG(seed, 0)))
		decoded := checkRoundTrip(t, g)
		edited := build(t, g.Edit())
		if diff := cmp.Diff(describe(edited), describe(build(t, decoded.Edit()))); diff != "" {
			t.Fatalf("seed %d: after Edit (-encoded +decoded):\n%s", seed, diff)
		}
		checkRoundTrip(t, edited)
	}
}

func TestRegularMachineIsSmall(t *testing.T) {
	g := machine(t, 8)
	data := Encode(g)
	if len(data) > g.Len()/4 {
		t.Errorf("%d vertices take %d bytes, want at most 2 bits each", g.Len(), len(data))
	}
	checkRoundTrip(t, machine(t, 1))
}

// version1 is sample as stores hold it. It must decode for good.
const version1 = "535747524150480a010c07636c757374657204636f726506736f636b657403677075046e6f6465047261636b04736c6f7408" +
	"786f725f736c6f74037373640c73746f726167655f6e6f646503706475066d656d6f72790204016e00020101046172636803" +
	"61726d0b016d0247424000000a010002010001010004070000010001010000020002010001010002040201008c0101000001" +
	"008b010700020100040900000100056c6f67696e020b636f6e7461696e6d656e7401080800000100040700020005706f7765" +
	"7200020100060100010100080100000103052f666565649d17e29c"

func TestVersion1StaysTheSame(t *testing.T) {
	if got := hex.EncodeToString(Encode(sample(t))); got != version1 {
		t.Errorf("the encoding is now %s", got)
	}
	checkRoundTrip(t, sample(t))
}

func TestDamageIsRefused(t *testing.T) {
	data := Encode(sample(t))
	for i := range data {
		if _, err := Decode(data[:i], graph.Limits{}); err == nil {
			t.Errorf("the first %d bytes decode", i)
		}
		if _, err := Decode(seal(slices.Clone(data[:i])), graph.Limits{}); err == nil && i != len(data)-crc32.Size {
			t.Errorf("the first %d bytes decode with a checksum of their own", i)
		}
		for bit := range 8 {
			flipped := slices.Clone(data)
			flipped[i] ^= 1 << bit
			if _, err := Decode(flipped, graph.Limits{}); err == nil {
				t.Errorf("bit %d of byte %d can flip", bit, i)
			}
		}
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	for _, c := range []struct {
		data   []byte
		limits graph.Limits
		want   string
	}{
		{[]byte("<graphml/>"), graph.Limits{}, "not an encoded graph"},
		{[]byte(magic + "\x02"), graph.Limits{}, "version 2"},
		{append(Encode(sample(t)), 0), graph.Limits{}, "checksum"},
		{seal(Encode(sample(t))), graph.Limits{}, "left over"},
		{Encode(sample(t)), graph.Limits{Vertices: 9}, "limit of 9 vertices"},
		{Encode(sample(t)), graph.Limits{Levels: 1}, "limit of 1 levels"},
	} {
		_, err := Decode(c.data, c.limits)
		graphtest.WantError(t, err, c.want)
	}
}

func TestFalseCountAllocatesLittle(t *testing.T) {
	data := seal(appendUint([]byte(magic+"\x01\x00\x00"), 40_000_000))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Decode(data, graph.Limits{})
	runtime.ReadMemStats(&after)
	graphtest.WantError(t, err, "damaged")
	if got := after.TotalAlloc - before.TotalAlloc; got > 1<<20 {
		t.Errorf("allocated %d bytes", got)
	}
}

// FuzzDecode adds the checksum itself, so that the input reaches the parser.
func FuzzDecode(f *testing.F) {
	for _, g := range []*graph.Graph{sample(f), randomGraph(f, rand.New(rand.NewPCG(1, 0)))} {
		data := Encode(g)
		f.Add(data[len(magic) : len(data)-crc32.Size])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if g, err := Decode(seal(append([]byte(magic), data...)), graph.Limits{Vertices: 200}); err == nil {
			checkRoundTrip(t, g)
		}
	})
}

func BenchmarkCodec(b *testing.B) {
	g := machine(b, 176)
	data := Encode(g)
	b.Run("encode", func(b *testing.B) {
		for b.Loop() {
			Encode(g)
		}
		b.ReportMetric(float64(len(data)), "bytes")
		b.ReportMetric(float64(g.Len()), "vertices")
	})
	b.Run("decode", func(b *testing.B) {
		for b.Loop() {
			if _, err := Decode(data, graph.Limits{}); err != nil {
				b.Fatal(err)
			}
		}
	})
}
