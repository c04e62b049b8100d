// Package traverser matches jobspecs against a graph, and keeps track of what each job holds.
//
// Matching only reads: [Traverser.Match] returns an [Allocation], and [Traverser.Commit] books it.
// [Traverser.Run] does both. A Traverser has no clock, and equal calls give equal results.
//
// # The way of a jobspec
//
//  1. Match (match.go) looks the jobspec up by its content (cache.go). A new one is checked and
//     compiled by internal/plan into a tree of wants, which never changes.
//  2. The walk (search.go, gather.go, slots.go) goes down the cells of internal/layout, and asks
//     internal/ledger what is free in the job's window. It first counts, and chooses only below the
//     vertices that have won. The policy scores the candidates (bucket.go).
//  3. Where wants compete for the same vertices, the walk tries the best mix first (alternatives.go).
//     If that does not fit, internal/exact works out counts that do (exact.go).
//  4. For a later start, one sweep over the nodes' calendars finds the first time at which enough of
//     them have room (sweep.go), and the walk looks at those alone.
//  5. The selection (selection.go) becomes an Allocation (emit.go), which package writers prints and
//     Commit enters in the ledger (jobs.go).
//  6. After a refusal, Explain follows the failed wants down (diagnose.go), and internal/explain
//     words what fell short.
//
// # Glossary
//
//	cell        an inner vertex, or a run of up to 64 alike leaves
//	link        a cell as reached through one parent; only a vertex with several parents has several
//	shape       what cells with equal subtrees have in common
//	hold        one job's share of one cell, for a window of time
//	calendar    how much of each type is free in one node, over time
//	stamp       a number that moves on with every change at or below a cell
//	entry       a request as the jobspec has it
//	form        the entries that are left when each xor_slot is chosen
//	variant     a compiled form, with some of its ranges fixed
//	want        a compiled entry: for vertices of one type, or for slots
//	pattern     one way to fill one slot
//	mix         how many slots of each pattern there are
//	contended   said of wants that could use the same vertex, and so are placed together
//	scope       the vertex below which a list of wants is met
//	host        the vertex from whose subtree a slot is cut; its tier is its height
//	candidate   a vertex or a slot that could be taken; a bucket has those of one want
//	frame       one walk below one scope
//	pick        what has been taken; a mark keeps the same job from taking it again
//	peak        the most of a type that is free below any one vertex of another
//	demand      how much of a variant the nodes must offer between them
//	class       in the exact search, the vertices that answer a want, or the slots of one pattern
//	production  a rule that makes one of a class from others
//	position    what the productions make of all vertices with one shape and depth
//	stock       what is free below a vertex, down to the branches: the next vertices with a choice
//	kind        what branches with equal stocks have in common; an option is one way to use one
package traverser
