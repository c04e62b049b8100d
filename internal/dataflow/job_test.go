package dataflow

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func reads(ids ...string) (inputs []Input) {
	for _, id := range ids {
		inputs = append(inputs, Input{ID: id})
	}
	return inputs
}

func TestOrderTakesTheEarliestListedReadyVertex(t *testing.T) {
	order, err := Order([]Vertex{
		{ID: "sink", Inputs: reads("map", "map", "b")}, {ID: "map", Inputs: reads("a")}, {ID: "a"}, {ID: "b"}, {ID: "alone"},
	})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "order", []int{2, 1, 3, 0, 4}, order)
}

func TestNewJobErrors(t *testing.T) {
	one := func(id string, inputs ...string) Vertex {
		return Vertex{ID: id, Parallelism: 1, Inputs: reads(inputs...)}
	}
	for want, vertices := range map[string][]Vertex{
		"no vertices":               nil,
		"vertex number 2 has no id": {one("A"), one("")},
		`vertex "A": duplicate id`:  {one("A"), one("A")},
		`"B": unknown producer "sorce"; did you mean "source"?`: {one("source"), one("B", "sorce")},
		`vertex "A": it reads from itself`:                      {one("A", "A")},
		`vertex "B": it is on a cycle with "C", "D";`:           {one("A", "D"), one("B", "D"), one("C", "B"), one("D", "C", "E"), one("E")},
		`vertex "A" ("Map"): the parallelism is 0`:              {{ID: "A", Name: "Map"}},
		`"A": the weight is -1;`:                                {{ID: "A", Parallelism: 1, Weight: -Unit}},
		`"A": it takes the job's weight past the limit`:         {{ID: "A", Parallelism: 20, Weight: MaxWeight}},
		`"B": unknown pattern "ring"`:                           {one("A"), {ID: "B", Parallelism: 1, Inputs: []Input{{"A", "ring"}}}},
		"limit of 1000000 tasks":                                {one("A"), {ID: "B", Parallelism: math.MaxInt}},
		"10001 vertices, which is over the limit":               make([]Vertex, MaxVertices+1),
		"limit of 256 bytes":                                    {one(strings.Repeat("a", MaxIDBytes+1))},
		"limit of 100000 edges":                                 {one("A"), one("B", slices.Repeat([]string{"A"}, MaxEdges+1)...)},
		"tasks at the ends of edges":                            {{ID: "A", Parallelism: 500_000}, one("B", slices.Repeat([]string{"A"}, 40)...)},
		`the profile has -1 of "cpu"`:                           {{ID: "A", Parallelism: 1, Profile: Profile{"cpu": -1}}},
		"the profile asks for nothing":                          {{ID: "A", Parallelism: 1, Profile: Profile{"cpu": 0}}},
		`"B": its profile differs from that of vertex "A"`: {
			{ID: "A", Parallelism: 1, Profile: Profile{"cpu": 1}}, {ID: "B", Parallelism: 1, Profile: Profile{"cpu": 2}}},
		`"B": it is in sharing group "g", but co-located with vertex "A"`: {
			{ID: "A", Parallelism: 1, ColocationGroup: "x"}, {ID: "B", Parallelism: 1, ColocationGroup: "x", SharingGroup: "g"}},
	} {
		if _, err := NewJob(vertices); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestGroupsCarryTheirProfile(t *testing.T) {
	job := mustJob(t,
		Vertex{ID: "A", Parallelism: 2, SharingGroup: "big"},
		Vertex{ID: "B", Parallelism: 4},
		Vertex{ID: "C", Parallelism: 3, SharingGroup: "big", Profile: Profile{"cpu_milli": 500}},
		Vertex{ID: "D", Parallelism: 1, SharingGroup: "big", Profile: Profile{"cpu_milli": 500, "gpu": 0}},
	)
	expect(t, "groups", []Group{{"big", 3, Profile{"cpu_milli": 500}}, {DefaultGroup, 4, nil}}, job.Groups())
	expect(t, "slots", 7, job.Slots())
}

func TestVerticesSurviveJSON(t *testing.T) {
	for seed := range uint64(20) {
		job := randomJob(t, rand.New(rand.NewPCG(seed, 5)), 8, 8)
		data, err := json.Marshal(job.Vertices())
		if err != nil {
			t.Fatal(err)
		}
		var vertices []Vertex
		if err := json.Unmarshal(data, &vertices); err != nil {
			t.Fatal(err)
		}
		expect(t, "vertices", job.Vertices(), mustJob(t, vertices...).Vertices())
	}
}

func TestWeightOf(t *testing.T) {
	for number, want := range map[float64]string{10: "10", 0.1: "0.1", 1.0 / 3: "0.333333", 1e-6: "0.000001", 2.9999999: "3", 1e12: "1000000000000"} {
		if got, err := WeightOf(number); err != nil || got.String() != want {
			t.Errorf("%v: got %v and %v, want %s", number, got, err, want)
		}
	}
	for _, number := range []float64{0, -1, 1e-9, 2e12, math.NaN(), math.Inf(1)} {
		if got, err := WeightOf(number); err == nil {
			t.Errorf("%v: got %v, want an error", number, got)
		}
	}
}

func TestPeersAgreeFromBothEnds(t *testing.T) {
	for p := 1; p <= 13; p++ {
		for c := 1; c <= 13; c++ {
			e := edge{from: 0, to: 1, producers: p, consumers: c, pointwise: true}
			between := func(task Task) (list []int) {
				for _, i, end := e.peers(task); i < end; i++ {
					list = append(list, i)
				}
				return list
			}
			consumers := make([][]int, p)
			for i := range c {
				want := plainProducers(Pointwise, p, c, i)
				expect(t, fmt.Sprint("producers of ", i, e), want, between(Task{1, i}))
				for _, producer := range want {
					consumers[producer] = append(consumers[producer], i)
				}
			}
			for i, want := range consumers {
				expect(t, fmt.Sprint("consumers of ", i, e), want, between(Task{0, i}))
			}
		}
	}
}
