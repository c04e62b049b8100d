package flinkplan

import (
	"html"
	"regexp"
	"strings"
)

const chainArrow = " -> "

// tree is the operators of one vertex. The first is the root.
type tree struct {
	names    []string
	children [][]int
}

// add appends an operator, and returns its index. The parent of the root is ignored.
func (t *tree) add(name string, parent int) int {
	i := len(t.names)
	t.names = append(t.names, name)
	t.children = append(t.children, nil)
	if i > 0 {
		t.children[parent] = append(t.children[parent], i)
	}
	return i
}

// name returns the name that Flink gives the vertex, such as "A -> (B -> C, D)".
func (t *tree) name() string {
	var name strings.Builder
	var write func(i int)
	write = func(i int) {
		name.WriteString(t.names[i])
		switch children := t.children[i]; len(children) {
		case 0:
		case 1:
			name.WriteString(chainArrow)
			write(children[0])
		default:
			separator := chainArrow + "("
			for _, child := range children {
				name.WriteString(separator)
				write(child)
				separator = ", "
			}
			name.WriteString(")")
		}
	}
	if len(t.names) > 0 {
		write(0)
	}
	return name.String()
}

var (
	operatorBreak = regexp.MustCompile(`<br ?/?>|\n| -&gt; | -> `)
	treeBranch    = regexp.MustCompile(`^[\s:]*[+:]- `)
)

// parseDescription reads the description of a job vertex, in which Flink draws its operators as a
// tree in HTML. It returns the description of each operator, and the tree of their names.
func parseDescription(description string) (descriptions []string, operators tree) {
	const indent = len("+- ")
	var path []int // from the root to the last operator
	for _, line := range operatorBreak.Split(description, -1) {
		line = html.UnescapeString(line)
		branch := treeBranch.FindString(line)
		line = strings.TrimSpace(line[len(branch):])
		if line == "" {
			continue
		}
		if branch != "" {
			path = path[:min(len(branch)/indent, len(path))]
		}
		parent := 0
		if len(path) > 0 {
			parent = path[len(path)-1]
		}
		descriptions = append(descriptions, line)
		path = append(path, operators.add(operatorName(line), parent))
	}
	return descriptions, operators
}

var (
	sqlSource   = regexp.MustCompile(`^\[(\d+)\]:TableSourceScan\(table=\[\[[^,]*, [^,]*, ([^,\]]*)`)
	sqlSink     = regexp.MustCompile(`^\[(\d+)\]:Sink\(table=\[[^.]*\.[^.]*\.([^\]]*)`)
	sqlOperator = regexp.MustCompile(`^\[(\d+)\]:(\w+)`)
)

// operatorName returns the name that goes with a description. The two differ in SQL, where
// "[6]:Join(...)" is called "Join[6]".
func operatorName(description string) string {
	if m := sqlSource.FindStringSubmatch(description); m != nil {
		return "Source: " + m[2] + "[" + m[1] + "]"
	}
	if m := sqlSink.FindStringSubmatch(description); m != nil {
		return "Sink: " + m[2] + "[" + m[1] + "]"
	}
	if m := sqlOperator.FindStringSubmatch(description); m != nil {
		return m[2] + "[" + m[1] + "]"
	}
	return description
}
