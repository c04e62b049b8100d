// Package graphcodec turns a graph into a compact binary form and back, keeping all that can be seen of it.
// Graphs that look alike in every way have the same encoding. An edit has a form of its own, so that a
// store can keep a graph and the small changes that follow it.
//
// # Layout of version 1
//
// A uint is an unsigned varint and an int a zigzag varint, as in encoding/binary. A string is a uint length
// and that many bytes. [x] is a uint count and that many x.
//
//	graph      "SWGRAPH\n", uint version, body, the CRC-32C of all that in 4 bytes, little-endian
//	body       vertices, [subsystem] in order
//	vertices   [string] types in order, [kind], uint n, four columns of n values (kind, id, uniq_id, rank),
//	           [text] names
//	kind       uint index of the type, string basename, string unit, int size, uint down (0 or 1),
//	           [string key, string value] properties
//	subsystem  string name, uint root+1 (0 for none), uint m, two columns of m values (parent, child),
//	           [text] paths
//	text       uint vertices skipped since the previous text (or since the start), string
//
// The four columns have a value for each Vertex. Kinds count from 1; kind 0 is a removed vertex, whose
// other values mean nothing. The order of a subsystem's edges gives each vertex the order of its children
// and of its parents. A name is stored if it is not the basename followed by the id (nothing for -1).
// A path is stored if it is not the usual one: for the root, "/" and its name; for a vertex whose first
// parent has a path, that path, "/" and its name; for any other, none. The empty path is none.
//
// A column holds steps: the differences between each value and the one before it (0 before the first),
// modulo 2^64. They come in runs, until the column is full:
//
//	run        uint length (at least 1), uint back, and an int step if back is 0
//
// With back 0 the step occurs length times. Otherwise each step of the run equals the one back places
// before it, which may lie in the same run. So what repeats in a regular machine is stored once.
//
// An edit lists calls of a graph.Builder. Its vertices are the new ones, and their names count from the first.
//
//	edit       "SWEDIT\n", uint version, uint length of the earlier graph, vertices, uint r, a column of r
//	           removed vertices, [string name, uint root+1] subsystems in order, uint m, three columns of m
//	           values (way, parent, child), [uint index of the subsystem, uint vertex, string] paths, the CRC-32C
//
// An edge's way is twice the index of its subsystem, and one more if it is moved rather than added.
package graphcodec

import "hash/crc32"

const (
	magic     = "SWGRAPH\n"
	editMagic = "SWEDIT\n"
	version   = 1
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)
