package repl

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
)

type object = map[string]any

// smallJob returns a job on part of one or two nodes, as `flux submit` writes it. Its command,
// folder, environment and duration are its own.
func smallJob(r *rand.Rand, variables int) object {
	request := func(typ string, count int, with ...object) object {
		if with == nil {
			return object{"type": typ, "count": count}
		}
		return object{"type": typ, "count": count, "with": with}
	}
	parts := []object{request("core", []int{1, 2, 4, 8, 12}[r.IntN(5)])}
	if r.IntN(10) < 3 {
		parts = append(parts, request("gpu", 1))
	}
	if r.IntN(2) == 0 {
		parts = append(parts, request("memory", 1))
	}
	slot := request("slot", 1, parts...)
	slot["label"] = "task"
	cwd := fmt.Sprintf("/home/user%d/runs/%d", r.IntN(100), r.Int32())
	environment := object{"PWD": cwd, "SEED": strconv.Itoa(r.Int())}
	for len(environment) < variables {
		environment[fmt.Sprintf("SITE_OPTION_%d", r.IntN(1000))] = strings.Repeat(fmt.Sprintf("/opt/pkg%d/bin:", r.IntN(1000)), 1+r.IntN(4)) + "."
	}
	return object{
		"version":   1,
		"resources": []object{request("node", 1+r.IntN(4)/3, request("socket", 1+r.IntN(2), slot))},
		"tasks":     []object{{"command": []string{"solver", "--input", cwd + "/mesh.dat"}, "slot": "task", "count": object{"per_slot": 1}}},
		"attributes": object{"system": object{
			"duration": 600 + r.IntN(42_600), "cwd": cwd, "environment": environment,
			"shell": object{"options": object{"rlimit": object{"cpu": -1, "stack": 8 << 20, "core": 0, "nofile": 20_000}}},
		}},
	}
}

// BenchmarkMatch times a match command and a cancel, beside 1,024 live jobs. The jobspecs repeat, so
// that each is parsed once, or there are too many to keep, so that every one is parsed.
func BenchmarkMatch(b *testing.B) {
	for _, c := range []struct {
		name      string
		marshal   func(any) ([]byte, error)
		variables int // in the environment
	}{{"json-10", json.Marshal, 10}, {"json-60", json.Marshal, 60}, {"yaml-10", yaml.Marshal, 10}} {
		b.Run(c.name, func(b *testing.B) {
			b.Chdir(b.TempDir())
			writeFile(b, "machine", recipe("cluster rack 16", "rack node 64", "node socket 4", "socket core 24", "socket gpu 1", "socket memory 4"))
			r := rand.New(rand.NewPCG(1, 2))
			var matches []string
			for range 2 * maxRecent {
				content, err := c.marshal(smallJob(r, c.variables))
				if err != nil {
					b.Fatal(err)
				}
				name := "job" + strconv.Itoa(len(matches))
				writeFile(b, name, string(content))
				matches = append(matches, "match allocate "+name)
			}
			b.Run("repeated", func(b *testing.B) { benchMatches(b, matches[:200]) })
			b.Run("distinct", func(b *testing.B) { benchMatches(b, matches) })
		})
	}
}

func benchMatches(b *testing.B, matches []string) {
	s := startSession(b, io.Discard, "-L", "machine", "-P", "first", "-F", "rlite")
	r := rand.New(rand.NewPCG(3, 4))
	live := make([]int64, 1024)
	match := func() int64 {
		id := s.nextID
		s.execute(matches[id%int64(len(matches))])
		return id
	}
	for i := range live {
		live[i] = match()
	}
	b.ReportAllocs()
	for b.Loop() {
		i := r.IntN(len(live))
		s.execute("cancel " + strconv.FormatInt(live[i], 10))
		live[i] = match()
	}
	if kept := len(s.jobspecs.byContent); len(matches) > maxRecent && kept > 0 {
		b.Fatalf("%d parses were reused", kept)
	}
	for _, id := range live {
		if !s.isLive(id) {
			b.Fatalf("job %d did not match", id)
		}
	}
}
