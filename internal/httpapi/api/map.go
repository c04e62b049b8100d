package api

// Map is the answer of GET /v1/map?vertex=&from=&count=&limit=&paths=: one vertex (by default the
// root) and count of its children from the position from (by default all), in at most limit tiles.
//
// If those children are more than limit, each tile is a bin of neighbours, which its From and Count
// open. If they are fewer, as many further whole levels as fit are nested in their tiles.
type Map struct {
	Tile
	Ancestors  []Place           `json:"ancestors"` // from the root down, through first parents
	Properties map[string]string `json:"properties,omitempty"`
}

// Place names a vertex.
type Place struct {
	Vertex int32  `json:"vertex"` // its number, which lasts while the machine grows and shrinks
	Name   string `json:"name"`
}

// Tile is a vertex with the sums of all that lies at and below it, or a bin. A bin has the Place
// and Type of its first vertex, and no Path.
type Tile struct {
	Place
	Type     string  `json:"type"`
	Path     string  `json:"path,omitempty"`
	Children int     `json:"children"` // how many it has, shown or not
	Usage    []Usage `json:"usage"`    // by type, in alphabetical order
	Tiles    []Tile  `json:"tiles,omitempty"`
	Bin      *Bin    `json:"bin,omitempty"`
	// DrainingNodes counts the nodes that are down, and of which a job still holds something.
	DrainingNodes int64 `json:"draining_nodes,omitzero"`
}

// Bin is a run of a vertex's children.
type Bin struct {
	From  int    `json:"from"`
	Count int    `json:"count"`
	Last  string `json:"last"` // the name of its last vertex
}

// Usage divides the total of one type by what it is doing now. An amount counts once, under the
// first that holds of allocated, down and reserved; the rest is free.
type Usage struct {
	Type      string `json:"type"`
	Unit      string `json:"unit,omitempty"`
	Total     int64  `json:"total"`
	Allocated int64  `json:"allocated"`
	Down      int64  `json:"down"`
	Reserved  int64  `json:"reserved"`
	Draining  int64  `json:"draining"` // the part of Allocated that is down too
}

// VertexList is the answer of
//
//	GET /v1/map/search?name=&limit=                those with the whole name first
//	GET /v1/map/down?vertex=&from=&count=&limit=   those whose drain puts something in that part out of service
type VertexList struct {
	Vertices []Located `json:"vertices"`
	Total    int       `json:"total"`
}

// Located is a vertex in a list.
type Located struct {
	Place
	Type    string `json:"type"`
	Path    string `json:"path"`
	*Outage        // if it, or something above it, is drained or in an open window
}

// Outage says why a vertex is out of service.
type Outage struct {
	Draining bool   `json:"draining"` // a job still holds some of it
	Reason   string `json:"reason,omitempty"`
	Since    int64  `json:"since,omitzero"`
	Until    int64  `json:"until,omitzero"` // the end of its window
}
