package server

// route is one method on one path.
type route struct {
	method, pattern string
	role            Role   // the least that may call it; none for a route that needs no token
	query           string // the parameters that it takes, with spaces between
	// local routes are answered by this process. A standby forwards the others to the leader.
	local bool
	// handle answers, or returns an error before it has written anything.
	handle func(*Server, *call) error
}

// routes is all that the server answers. openapi.yaml describes each, and a test holds it to this table.
// Every GET answers HEAD too.
var routes = []route{
	{method: "POST", pattern: "/v1/match", role: Submit, query: "op at format brief explain", handle: (*Server).match},
	{method: "GET", pattern: "/v1/jobs", role: Read, query: "owner queue status node total limit after format brief", handle: (*Server).listJobs},
	{method: "GET", pattern: "/v1/jobs/{id}", role: Read, query: "format brief", handle: (*Server).getJob},
	{method: "PATCH", pattern: "/v1/jobs/{id}", role: Submit, query: "format brief", handle: (*Server).changeJob},
	{method: "DELETE", pattern: "/v1/jobs/{id}", role: Submit, handle: (*Server).endJob},

	{method: "GET", pattern: "/v1/requests", role: Read, query: "owner queue status total limit after", handle: (*Server).listRequests},
	{method: "PUT", pattern: "/v1/requests/{id}", role: Submit, query: "mode timeout priority group lease wait format brief explain", handle: (*Server).submit},
	{method: "GET", pattern: "/v1/requests/{id}", role: Read, query: "wait format brief explain", handle: (*Server).getRequest},
	{method: "PATCH", pattern: "/v1/requests/{id}", role: Submit, handle: (*Server).changeRequest},
	{method: "POST", pattern: "/v1/requests/{id}/renew", role: Submit, query: "format brief", handle: (*Server).renew},
	{method: "DELETE", pattern: "/v1/requests/{id}", role: Submit, query: "group cause", handle: (*Server).cancel},

	{method: "GET", pattern: "/v1/caller", role: Read, local: true, handle: (*Server).describeCaller},
	{method: "GET", pattern: "/v1/queues", role: Read, handle: (*Server).listQueues},
	{method: "GET", pattern: "/v1/owners", role: Read, query: "limit after", handle: (*Server).listOwners},
	{method: "GET", pattern: "/v1/drains", role: Read, query: "limit after", handle: (*Server).listDrains},
	{method: "DELETE", pattern: "/v1/drains/{id}", role: Admin, handle: (*Server).endWindow},
	{method: "GET", pattern: "/v1/history", role: Read, query: "owner queue node job request since until order limit after", handle: (*Server).listHistory},
	{method: "GET", pattern: "/v1/history/usage", role: Read, query: "owner queue node since until periods", handle: (*Server).sumHistory},

	{method: "GET", pattern: "/v1/resources", role: Read, query: "where format brief", handle: (*Server).find},
	{method: "PUT", pattern: "/v1/resources", role: Admin, query: "format dry_run", handle: (*Server).replaceMachine},
	{method: "PATCH", pattern: "/v1/resources", role: Admin, handle: (*Server).changeResources},
	{method: "POST", pattern: "/v1/resources", role: Admin, handle: (*Server).grow},
	{method: "DELETE", pattern: "/v1/resources", role: Admin, query: "path hosts ranks", handle: (*Server).shrink},

	{method: "GET", pattern: "/v1/workers", role: Read, query: "status limit after", handle: (*Server).listWorkers},
	{method: "GET", pattern: "/v1/workers/{id}", role: Read, handle: (*Server).getWorker},
	{method: "PUT", pattern: "/v1/workers/{id}", role: Submit, handle: (*Server).registerWorker},
	{method: "POST", pattern: "/v1/workers/{id}/heartbeat", role: Submit, handle: (*Server).heartbeat},
	{method: "PATCH", pattern: "/v1/workers/{id}", role: Submit, handle: (*Server).blockWorker},
	{method: "DELETE", pattern: "/v1/workers/{id}", role: Submit, query: "cause running", handle: (*Server).removeWorker},

	{method: "POST", pattern: "/v1/dataflows", role: Submit, query: "id mode sharing parallelism chain class timeout wait", handle: (*Server).startDataflow},
	{method: "GET", pattern: "/v1/dataflows", role: Read, query: "limit after", handle: (*Server).listDataflows},
	{method: "GET", pattern: "/v1/dataflows/{id}", role: Read, query: "wait", handle: (*Server).getDataflow},
	{method: "PUT", pattern: "/v1/dataflows/{id}", role: Submit, query: "mode sharing parallelism chain class wait", handle: (*Server).resizeDataflow},
	{method: "DELETE", pattern: "/v1/dataflows/{id}", role: Submit, handle: (*Server).endDataflow},

	{method: "GET", pattern: "/v1/qos", role: Read, handle: withQoS((*Server).qosStatus)},
	{method: "POST", pattern: "/v1/qos", role: Submit, handle: withQoS((*Server).reportQoS)},
	{method: "GET", pattern: "/v1/qos/workers/{id}", role: Read, handle: withQoS((*Server).qosLimits)},

	{method: "GET", pattern: "/v1/map", role: Read, query: "vertex from count limit binned", handle: (*Server).getMap},
	{method: "GET", pattern: "/v1/map/down", role: Read, query: "vertex from count limit", handle: (*Server).listDown},
	{method: "GET", pattern: "/v1/map/search", role: Read, query: "name limit", handle: (*Server).searchMap},
	{method: "GET", pattern: "/v1/map/choice", role: Read, query: "job", handle: (*Server).getChoice},
	{method: "POST", pattern: "/v1/map/choice", role: Submit, handle: (*Server).tryChoice},

	{method: "GET", pattern: eventsPath, role: Read, query: "after back job", handle: (*Server).events},

	{method: "GET", pattern: "/", local: true, handle: (*Server).page},
	{method: "GET", pattern: "/openapi.yaml", local: true, handle: (*Server).describe},
	{method: "GET", pattern: "/healthz", local: true, handle: (*Server).health},
	{method: "GET", pattern: "/readyz", local: true, handle: (*Server).ready},
	{method: "GET", pattern: "/metrics", role: Read, local: true, handle: (*Server).scrape},
	{method: "GET", pattern: "/v1/backup", role: Admin, handle: (*Server).backup},
}
