package jobspec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/slotwise/slotwise/internal/format/document"
)

var taskKeys = []string{"command", "slot", "count", "distribution", "attributes"}

// checkTask checks the shape of a task. Tasks play no part in matching, so nothing is kept.
func checkTask(task *document.Node) error {
	err := task.Members(func(m *document.Node) error {
		switch m.Key {
		case "command":
			return m.Items(func(_ int, argument *document.Node) error { return checkScalarOrNull(argument) })
		case "slot", "distribution":
			return checkScalar(m)
		case "count":
			return checkTaskCount(m)
		case "attributes":
			return m.Members(checkTaskAttribute)
		}
		if slices.Contains(schedulingKeys, m.Key) {
			return errMisplaced
		}
		return freeKey(m, taskKeys)
	})
	switch {
	case err != nil:
		return err
	case task.Get("command") == nil:
		return missing("command", "a list of the program and its arguments")
	case task.Get("slot") == nil:
		return missing("slot", "the label of the slot that the task runs in")
	case task.Get("count") == nil:
		return missing("count", "a value such as {per_slot: 1}")
	}
	return nil
}

// checkTaskAttribute allows anything but the job's own attributes, indented too far.
func checkTaskAttribute(m *document.Node) error {
	if m.Key == "system" && m.Kind == document.Mapping {
		return errors.New(`a task has no system attributes; move "attributes" to the top level`)
	}
	return nil
}

func checkTaskCount(n *document.Node) error {
	if n.Kind != document.Mapping {
		return n.Mismatch("a mapping such as {per_slot: 1}")
	}
	if n.Len() != 1 {
		return fmt.Errorf("has %d keys; give exactly one, such as per_slot or total", n.Len())
	}
	return nil
}
