package dataflow

// edge joins two vertices. A channel is a pair of tasks that it joins.
type edge struct {
	from, to             int // vertices
	producers, consumers int // their parallelism
	pointwise            bool
}

func (e edge) channels() int64 {
	if e.pointwise {
		return int64(max(e.producers, e.consumers))
	}
	return int64(e.producers) * int64(e.consumers)
}

// peers returns the tasks that t, at either end of e, has a channel with: those of a vertex from
// index first up to, but without, end. There is always at least one.
func (e edge) peers(t Task) (vertex, first, end int) {
	i, p, c := int64(t.Index), int64(e.producers), int64(e.consumers)
	switch consumes := t.Vertex == e.to; {
	case consumes && !e.pointwise:
		return e.from, 0, e.producers
	case !e.pointwise:
		return e.to, 0, e.consumers
	case consumes:
		first = int(i * p / c)
		return e.from, first, max(first+1, int((i+1)*p/c))
	default:
		end = int(((i+1)*c + p - 1) / p)
		return e.to, min(end-1, int((i*c+p-1)/p)), end
	}
}
