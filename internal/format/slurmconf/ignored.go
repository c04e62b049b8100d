package slurmconf

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/text"
)

// ignored is what would change when or where a job runs under Slurm, and does not here.
// Each key is reported once for each reason, at its first place.
type ignored struct {
	notes []*note
	byKey map[[2]string]*note
}

type note struct {
	first  field
	reason string
	places map[string]bool
}

func (ig *ignored) note(f field, reason string) {
	key := [2]string{canonical(f.key), reason}
	if ig.byKey == nil {
		ig.byKey = map[[2]string]*note{}
	}
	if ig.byKey[key] == nil {
		ig.byKey[key] = &note{f, reason, map[string]bool{}}
		ig.notes = append(ig.notes, ig.byKey[key])
	}
	ig.byKey[key].places[f.where] = true
}

func (ig *ignored) report(warn func(string)) {
	for _, n := range ig.notes {
		where := n.first.where
		if len(n.places) > 1 {
			where += fmt.Sprintf(" and %d more", len(n.places)-1)
		}
		warn(text.Printable(fmt.Sprintf("%s: %s=%s %s", where, text.Excerpt(n.first.key), text.Excerpt(n.first.value), n.reason)))
	}
}

func anyOf(words string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(` + strings.Join(strings.Fields(words), "|") + `)$`)
}

var (
	// Most settings are about Slurm's own daemons, so those that matter are listed.
	schedulingKeys = anyOf(`AccountingStorageEnforce AllowSpecResourcesUsage BurstBufferType CliFilterPlugins CompleteWait DefCpuPerGPU
		(Def|Max)MemPer\w+ DependencyParameters DisableRootJobs FairShareDampeningFactor FederationParameters HealthCheckProgram
		JobSubmitPlugins MaxJobCount MaxTasksPerNode MCSPlugin NodeFeaturesPlugins OverTimeLimit Preempt\w+ Priority\w+ RequeueExit\w*
		ResvOverRun Scheduler(Type|Parameters) SelectType SelectTypeParameters SuspendTime Topology(Plugin|Param)`)
	// Of a node or a partition, all matter but those that are read or listed.
	quietNodeKeys = anyOf(`NodeName NodeHostname NodeAddr BcastAddr Port Reason CpuBind Boards Sockets SocketsPerBoard CoresPerSocket
		ThreadsPerCore CPUs CoreSpecCount CpuSpecList RealMemory MemSpecLimit TmpDisk Features Gres Weight State`)
	quietPartitionKeys = anyOf(`PartitionName Nodes Default MaxTime DefaultTime MaxNodes PriorityTier Hidden CpuBind
		(Resume|Suspend)Timeout TotalCPUs TotalNodes TRES NodeSets`)
	// These ask for nothing, or for what is done here anyway.
	idleValues = anyOf(`0? NO OFF NONE ALL UP UNLIMITED INFINITE \w+/none priority/basic sched/backfill select/cons_t?res
		topology/(default|flat) CR_(Core|CPU)(_Memory)?`)
)

func (ig *ignored) noteWhere(r *record, matters func(key string, f field) bool) {
	for _, key := range slices.Sorted(maps.Keys(r.fields)) {
		if f := r.fields[key]; matters(key, f) && !idleValues.MatchString(f.value) {
			ig.note(f, "has no effect in slotwise")
		}
	}
}

func (ig *ignored) noteSettings(r *record) {
	ig.noteWhere(r, func(key string, _ field) bool { return schedulingKeys.MatchString(key) })
	// Such a key has most likely lost the backslash that joined it to the line before.
	for _, key := range []string{"cpus", "sockets", "corespersocket", "realmemory", "gres", "features", "weight", "nodes", "maxtime", "default"} {
		if f, stray := r.fields[key]; stray {
			ig.note(f, "is on no NodeName or PartitionName line, so it has no effect")
		}
	}
}

func (ig *ignored) noteNode(r *record, printed bool) {
	if !printed {
		ig.noteWhere(r, func(key string, _ field) bool { return !quietNodeKeys.MatchString(key) })
	} else if f := r.fields["cpualloc"]; !idleValues.MatchString(f.value) {
		ig.note(f, "is Slurm's jobs; what they hold is free here")
	}
}

func (ig *ignored) notePartition(r *record) {
	ig.noteWhere(r, func(key string, f field) bool {
		isDefault := f.value == "1" && (key == "minnodes" || key == "priorityjobfactor")
		return !isDefault && !quietPartitionKeys.MatchString(key)
	})
}
