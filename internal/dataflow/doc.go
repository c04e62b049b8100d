// Package dataflow puts the tasks of a dataflow job into slots, and the slots onto workers.
//
// It offers Apache Flink's greedy methods and a search that improves on them. Nothing here has a
// clock or does I/O: equal inputs give equal answers, and a Job may be used by many goroutines.
//
// The search (optimal.go) starts from the greedy answers, and has two phases:
//
//  1. Loads. Package level decides how many pieces of each weight a worker gets, and expand.go
//     turns those counts into slots.
//  2. Channels. With every load held between the lightest and the heaviest, a local search
//     (localsearch.go) and, for a small job, a branch and bound (exact.go) reduce the channels
//     that cross workers and slots.
//
// Its words:
//
//   - A channel is a pair of tasks that an edge joins.
//   - A piece is tasks that move together: those of one index in a co-location group, or one task.
//   - A unit is the pieces of one vertex or co-location group. No two of them may share a slot.
//   - The anchor of a sharing group is a unit that has a piece in every slot of the group, so that
//     placing its pieces places the slots.
//   - The root of a vertex is the first vertex of its co-location group, or the vertex itself.
package dataflow
