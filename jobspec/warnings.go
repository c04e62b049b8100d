package jobspec

import (
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/text"
)

// wishKeys are the keys of attributes.system that the parser only notes, in Jobspec.Wishes.
var wishKeys = []string{"dependencies", "begin-time"}

// Warnings lists what the jobspec asks for that matching does not bring about, whatever the machine.
// Each warning has a key: "queue", one of Wishes, or "gpu" for GPUs with no core beside them.
// A caller names in except the keys that it honours, or that do not concern it.
func (s *Jobspec) Warnings(except ...string) []string {
	var warnings []string
	warn := func(key string, e Error) {
		if !slices.Contains(except, key) {
			e.File = s.File
			warnings = append(warnings, e.Error())
		}
	}
	if s.Queue != "" {
		warn("queue", Error{Field: "attributes.system.queue", Message: "has no effect on when or where the job runs, as there are no named queues"})
	}
	for _, key := range s.Wishes {
		warn(key, unmetWish(key))
	}
	if gpu := gpuWithoutCore(s.Resources, false); gpu != nil {
		warn("gpu", Error{Line: gpu.Line, Message: "the job asks for GPUs with no core beside them; to run it under Flux, whose job shell refuses a node with no core, add one"})
	}
	return warnings
}

func unmetWish(key string) Error {
	field := "attributes.system." + text.Printable(key)
	switch key {
	case "id":
		return Error{Field: "resources", Message: `"id" has no effect, so a request may get any resource of its type; choose nodes with a hostlist or ranks constraint`}
	case "dependencies":
		return Error{Field: field, Message: "has no effect, so the job waits for no other job and no begin-time; submit it when it may start"}
	case "begin-time":
		return Error{Field: field, Message: "has no effect, so the job may start at once; submit it when it may start, or reserve that time"}
	}
	meant, _ := text.Within(1, strings.TrimSpace(key), wishKeys)
	return Error{Field: field, Message: `is an unknown key, and has no effect; did you mean "` + meant + `"?`}
}

// gpuWithoutCore returns a request for GPUs that would leave the job with no core on their node, or
// nil. haveCore says that a request outside list already brings one.
func gpuWithoutCore(list []Resource, haveCore bool) *Resource {
	// The cores of an alternative serve the requests beside it, but not the other alternatives.
	inAlternative := false
	for i := range list {
		if r := &list[i]; r.isAlternative() {
			inAlternative = inAlternative || r.bringsCore()
		} else {
			haveCore = haveCore || r.bringsCore()
		}
	}
	for i := range list {
		r := &list[i]
		covered := haveCore || inAlternative && !r.isAlternative()
		if r.Type == "gpu" && !covered {
			return r
		}
		if r.isWhole() {
			continue
		}
		if gpu := gpuWithoutCore(r.With, covered && r.Type != "node"); gpu != nil {
			return gpu
		}
	}
	return nil
}

// bringsCore reports whether r gives the job a core on the node that r is in.
func (r *Resource) bringsCore() bool {
	if r.Type == "core" || r.Type == "socket" && r.isWhole() {
		return true
	}
	for i := range r.With {
		if r.Type != "node" && r.With[i].bringsCore() {
			return true
		}
	}
	return false
}

func (r *Resource) isAlternative() bool { return r.Type == OrSlot || r.Type == XorSlot }

// isWhole reports whether r comes with all that is below it.
func (r *Resource) isWhole() bool {
	return r.Exclusivity == Exclusive && !slices.Contains(slotTypes, r.Type)
}
