package repl

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/graph"
)

// complete returns what could replace the word before the cursor, and the text on either side.
// The cursor counts characters.
func (s *session) complete(line string, cursor int) (head string, completions []string, tail string) {
	characters := []rune(line)
	typed := string(characters[:cursor])
	var cut splitter
	open := cut.split(typed) != nil
	head, word, before := typed, "", cut.words
	if n := len(cut.words) - 1; n >= 0 && (open || cut.spans[n].to == len(typed)) {
		head, word, before = typed[:cut.spans[n].from], cut.words[n], cut.words[:n]
	}
	for _, candidate := range withPrefix(s.candidates(before, word), word) {
		completions = append(completions, strings.ReplaceAll(candidate, " ", `\ `))
	}
	slices.Sort(completions)
	completions = slices.Compact(completions)
	// A space follows a completed word, unless it is a folder or a resource's path, which the user may extend.
	if len(completions) == 1 && !strings.HasSuffix(completions[0], string(filepath.Separator)) && !s.hasChildren(completions[0]) {
		completions[0] += " "
	}
	return head, completions, string(characters[cursor:])
}

// candidates returns words that may follow the ones before, going by the command's usage.
func (s *session) candidates(before []string, word string) []string {
	if len(before) == 0 {
		return commandNames()
	}
	c := commandNamed(before[0])
	if c == nil {
		return nil
	}
	operands, at := strings.Fields(c.operands), len(before)-1
	if strings.HasSuffix(c.operands, "...") {
		at = min(at, len(operands)-1)
	}
	if at >= len(operands) {
		return nil
	}
	switch operand := strings.Trim(operands[at], "[]."); operand {
	case "OP":
		return operations()
	case "COMMAND":
		return commandNames()
	case "FILE":
		return filesLike(word)
	case "PATH", "PATH|RANKS":
		return s.pathsLike(word)
	case strings.ToLower(operand):
		return strings.Split(operand, "|")
	}
	return nil
}

func filesLike(word string) []string {
	folder, start := filepath.Split(word)
	entries, _ := os.ReadDir(folder + ".") // a folder that cannot be read offers nothing
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, start) && (start != "" || name[0] != '.') {
			if info, err := os.Stat(folder + name); err == nil && info.IsDir() {
				name += string(filepath.Separator)
			}
			names = append(names, folder+name)
		}
	}
	return names
}

// pathsLike returns the paths one level below the last slash of word. If word is already the only
// one that starts so, it goes a level further: a path takes no slash at its end.
func (s *session) pathsLike(word string) []string {
	paths := withPrefix(s.pathsBelow(word[:max(strings.LastIndex(word, "/"), 0)]), word)
	if len(paths) > 0 && !slices.ContainsFunc(paths, func(path string) bool { return path != word }) && s.hasChildren(word) {
		return s.pathsBelow(word)
	}
	return paths
}

// pathsBelow returns the paths of the children of the vertices at a path, or for "" of the roots.
func (s *session) pathsBelow(path string) []string {
	var paths []string
	parents := s.graph().Lookup(path)
	for _, subsystem := range s.graph().Subsystems() {
		if path == "" && subsystem.Root() != graph.None {
			paths = append(paths, subsystem.Path(subsystem.Root()))
		}
		for _, parent := range parents {
			for _, child := range subsystem.Children(parent) {
				paths = append(paths, subsystem.Path(child))
			}
		}
	}
	return paths
}

func (s *session) hasChildren(path string) bool {
	return len(withPrefix(s.pathsBelow(path), path+"/")) > 0
}
