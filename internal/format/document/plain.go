package document

// plainParser is a shortcut past the JSON and YAML libraries, for the small, regular documents that
// programs write. It takes JSON, and YAML in block style whose every value fits on its line.
//
// It never reports a fault. On anything else (anchors, tags, tabs, a syntax error, a duplicate key)
// it declines, and the libraries read the document. What it does take, it must read as they do,
// which FuzzPlain checks. Its methods return false to decline.
type plainParser struct {
	scanner
	mostDepth int
	open      []Node // the children so far of every unfinished list and mapping
	finished  []Node // the children of the others
}

// largestPlain bounds the memory that a Parser keeps, and the work lost by declining.
const largestPlain = 128 << 10

func (p *plainParser) parse(data []byte, limits Limits) (Node, bool) {
	if len(data) > largestPlain {
		return Node{}, false
	}
	p.mostDepth = limits.Depth
	p.open, p.finished = p.open[:0], p.finished[:0]
	p.start(string(data), startsAsJSON(data))
	root := Node{Line: p.line}
	var ok bool
	if p.isJSON {
		ok = p.flowValue(&root, 1)
		p.skipSpace()
	} else {
		ok = p.block(&root, 1)
	}
	// A line whose indentation fits no open block is left over, too.
	return root, ok && p.rest == ""
}

// finish gives n the children that were read from p.open[first] on.
func (p *plainParser) finish(n *Node, kind Kind, first int) bool {
	from := len(p.finished)
	p.finished = append(p.finished, p.open[first:]...)
	p.open = p.open[:first]
	n.Kind, n.children = kind, p.finished[from:]
	return kind == List || checkKeys(n.children) == nil
}

// block reads a list or a mapping in block style, up to the next line that is not part of it.
func (p *plainParser) block(n *Node, depth int) bool {
	if p.rest == "" || depth > p.mostDepth {
		return false
	}
	first, column, isList := len(p.open), p.column(), p.atDash()
	var child Node // declared in the loop, it would escape to the heap
	for p.column() == column && p.atDash() == isList {
		child = Node{Line: p.line}
		if isList && !p.blockItem(&child, depth+1) || !isList && !p.blockMember(&child, depth+1) {
			return false
		}
		p.open = append(p.open, child)
	}
	if isList {
		return p.finish(n, List, first)
	}
	return p.finish(n, Mapping, first)
}

func (p *plainParser) blockItem(n *Node, depth int) bool {
	p.take('-')
	p.skipSpace()
	start := p.rest
	if _, isKey := p.blockKey(); isKey {
		p.rest = start
		return p.block(n, depth)
	}
	p.rest = start
	return p.lineValue(n, depth)
}

func (p *plainParser) blockMember(n *Node, depth int) bool {
	column := p.column()
	n.Key, n.member = p.blockKey()
	if !n.member {
		return false
	}
	if !p.atLineEnd() {
		return p.lineValue(n, depth)
	}
	p.nextLine()
	// A list may start in the column of its key.
	if p.column() > column || p.column() == column && p.atDash() {
		return p.block(n, depth)
	}
	return true // the value is null
}

// lineValue reads a value that is the rest of its line.
func (p *plainParser) lineValue(n *Node, depth int) bool {
	if phrase := p.phrase(); phrase != "" {
		n.setUnquoted(phrase)
	} else if !p.flowValue(n, depth) {
		return false
	}
	if !p.atLineEnd() {
		return false
	}
	p.nextLine()
	return true
}

// flowValue reads a value in JSON, or in YAML's flow style.
func (p *plainParser) flowValue(n *Node, depth int) (ok bool) {
	switch {
	case p.atQuote():
		n.Kind = Scalar
		n.text, ok = p.quoted()
		return ok
	case p.take('{'):
		return p.flowChildren(n, Mapping, '}', depth)
	case p.take('['):
		return p.flowChildren(n, List, ']', depth)
	}
	word := p.word()
	n.setUnquoted(word)
	return word != ""
}

func (p *plainParser) flowChildren(n *Node, kind Kind, closer byte, depth int) bool {
	if depth > p.mostDepth {
		return false
	}
	p.skipSpace()
	first := len(p.open)
	var child Node
	for !p.take(closer) {
		if len(p.open) > first && !p.take(',') {
			return false
		}
		p.skipSpace()
		child = Node{Line: p.line}
		if kind == Mapping {
			child.Key, child.member = p.flowKey()
			if !child.member {
				return false
			}
		}
		if !p.flowValue(&child, depth+1) {
			return false
		}
		p.skipSpace()
		p.open = append(p.open, child)
	}
	return p.finish(n, kind, first)
}

func (n *Node) setUnquoted(text string) {
	n.Kind, n.text = Scalar, text
	switch text {
	case "null", "Null", "NULL", "~":
		n.Kind = Null
	}
}
