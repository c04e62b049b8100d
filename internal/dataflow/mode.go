package dataflow

import (
	"fmt"
	"strings"
)

// Sharing is a strategy for putting tasks into slots.
type Sharing string

// Flink's strategies.
const (
	LocalInput   Sharing = "local_input"   // a task joins one of its producers
	TaskBalanced Sharing = "task_balanced" // the slots of a group get tasks in turn
)

// Mode is a way to put slots onto workers. It is Flink's taskmanager.load-balance.mode, but for ModeOptimal.
type Mode string

// The modes.
const (
	ModeNone         Mode = "none"          // the first worker with room
	ModeSlots        Mode = "slots"         // the worker with the least share of its slots in use
	ModeMinResources Mode = "min_resources" // the worker with the greatest share in use
	ModeTasks        Mode = "tasks"         // fullest slot first, to the worker with the fewest tasks
	ModeOptimal      Mode = "optimal"       // the lowest Score that a bounded search finds
)

// Modes returns every mode, with Flink's default first.
func Modes() []Mode { return []Mode{ModeNone, ModeSlots, ModeMinResources, ModeTasks, ModeOptimal} }

// Sharing returns the strategy that goes with m, unless another is asked for.
func (m Mode) Sharing() Sharing {
	if m == ModeTasks || m == ModeOptimal {
		return TaskBalanced
	}
	return LocalInput
}

// ParseMode reads the name of a mode, in any case.
func ParseMode(name string) (Mode, error) { return parseName("mode", name, Modes()...) }

// ParseSharing reads the name of a sharing strategy, in any case.
func ParseSharing(name string) (Sharing, error) {
	return parseName("sharing strategy", name, LocalInput, TaskBalanced)
}

// ParsePattern reads the name of a pattern, in any case.
func ParsePattern(name string) (Pattern, error) {
	return parseName("pattern", name, AllToAll, Pointwise)
}

func parseName[T ~string](what, name string, choices ...T) (T, error) {
	plain := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "_")
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
		if names[i] == plain {
			return choice, nil
		}
	}
	return "", fmt.Errorf("unknown %s %s; use one of %s", what, quote(name), strings.Join(names, ", "))
}
