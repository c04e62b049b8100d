openapi: 3.0.3
info:
  title: slotwise
  version: "1"
  description: |
    A graph-based resource matcher and slot provider. Times are Unix seconds. Every error is a problem
    document (RFC 9457) with a stable `code`. Unknown query parameters and JSON keys are errors.
    A JSON body may have comments, or be YAML. Every GET answers HEAD too.
    `x-role` is the least role that may call an operation. A service without tokens treats everyone as an admin.
security:
  - token: []
paths:
  /v1/match:
    post:
      operationId: match
      summary: Match a jobspec now, without waiting in the queue
      x-role: submit
      parameters:
        - name: op
          in: query
          schema:
            type: string
            default: allocate
            enum: [allocate, allocate_with_satisfiability, allocate_orelse_reserve, satisfiability, without_allocating, without_allocating_future, reserve_at]
        - {name: at, in: query, description: The start of op=reserve_at., schema: {type: integer, format: int64, minimum: 1}}
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/brief"
        - $ref: "#/components/parameters/explain"
        - name: Idempotency-Key
          in: header
          description: Sent again with the same op, time and jobspec, it returns the same job. It may be in quotes.
          schema: {type: string, maxLength: 200}
      requestBody:
        required: true
        description: A jobspec in YAML or JSON, whatever the content type.
        content:
          "*/*": {schema: {$ref: "#/components/schemas/Jobspec"}}
      responses:
        "200":
          description: The operation holds nothing.
          content:
            application/json:
              schema:
                oneOf: [{$ref: "#/components/schemas/Job"}, {$ref: "#/components/schemas/Satisfiable"}]
        "201": {$ref: "#/components/responses/Job"}
        "400": {$ref: "#/components/responses/Invalid"}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Unsatisfiable"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/jobs:
    get:
      operationId: listJobs
      summary: List live jobs and reservations, in order of id
      x-role: read
      parameters:
        - $ref: "#/components/parameters/owner"
        - $ref: "#/components/parameters/queue"
        - $ref: "#/components/parameters/total"
        - {name: status, in: query, schema: {type: string, enum: [allocated, reserved, overdue]}}
        - {name: node, in: query, description: Only those on one of these nodes or workers., schema: {$ref: "#/components/schemas/Hosts"}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/brief"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [jobs]
                properties:
                  jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
                  total: {$ref: "#/components/schemas/Total"}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/jobs/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: integer, format: int64}}
    get:
      operationId: getJob
      summary: Show a live job
      x-role: read
      parameters:
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/brief"
      responses:
        "200": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: changeJob
      summary: Move a job's end, or release some of its ranks
      x-role: submit
      parameters:
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/brief"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              minProperties: 1
              properties:
                end: {type: integer, format: int64}
                release: {type: string, description: An idset of ranks., example: "0-3,7"}
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "204": {description: "Nothing of the job is left, so it has ended."}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: endJob
      summary: Free a job or cancel a reservation
      x-role: submit
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/requests:
    get:
      operationId: listRequests
      summary: List the requests that wait, in the queue's order
      x-role: read
      parameters:
        - $ref: "#/components/parameters/owner"
        - $ref: "#/components/parameters/queue"
        - $ref: "#/components/parameters/total"
        - {name: status, in: query, description: "Only those that are held, or only the others.", schema: {type: string, enum: [pending, held]}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [requests]
                properties:
                  requests: {type: array, items: {$ref: "#/components/schemas/Request"}}
                  total: {$ref: "#/components/schemas/Total"}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/requests/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    put:
      operationId: submitRequest
      summary: Ask for a slot under an id of the caller's choosing
      description: |
        The same content again returns the existing request. With `wait`, the call blocks, and a caller who
        disconnects has the request cancelled or its grant freed. If the wait runs out, the request stays.
      x-role: submit
      parameters:
        - {name: mode, in: query, schema: {type: string, enum: [immediate, queued, batch], default: queued}}
        - $ref: "#/components/parameters/timeout"
        - {name: priority, in: query, description: The higher goes first., schema: {type: integer, minimum: -1000000000, maximum: 1000000000, default: 0}}
        - {name: group, in: query, description: The sharing group., schema: {type: string}}
        - {name: lease, in: query, description: "The request ends, whether it waits or is granted, unless it is renewed this often.", schema: {$ref: "#/components/schemas/Duration"}}
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/brief"
        - $ref: "#/components/parameters/explain"
      requestBody:
        required: true
        description: A jobspec in YAML or JSON, or an Ask in JSON, whatever the content type.
        content:
          "*/*":
            schema:
              anyOf: [{$ref: "#/components/schemas/Jobspec"}, {$ref: "#/components/schemas/Ask"}]
      responses:
        "200": {description: It has ended., content: {application/json: {schema: {$ref: "#/components/schemas/Request"}}}}
        "201": {description: It is granted., content: {application/json: {schema: {$ref: "#/components/schemas/Request"}}}}
        "202": {description: It waits., content: {application/json: {schema: {$ref: "#/components/schemas/Request"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Unsatisfiable"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: getRequest
      summary: Show a request, or wait until it is not pending
      x-role: read
      parameters:
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/brief"
        - {name: explain, in: query, description: Say why it waits., schema: {type: boolean, default: false}}
      responses:
        "200": {description: The request., content: {application/json: {schema: {$ref: "#/components/schemas/Request"}}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: changeRequest
      summary: Hold a waiting request, release it, or change its priority
      x-role: submit
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              minProperties: 1
              properties:
                held: {type: boolean}
                priority: {type: integer}
      responses:
        "200": {description: The request., content: {application/json: {schema: {$ref: "#/components/schemas/Request"}}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: cancelRequest
      summary: Cancel a waiting request, or release a granted one
      description: A finished id is left alone. An unknown one is remembered, so that a request which the cancel overtook ends at once.
      x-role: submit
      parameters:
        - {name: group, in: query, description: "If given, it must be the request's.", schema: {type: string}}
        - $ref: "#/components/parameters/cause"
      responses:
        "204": {$ref: "#/components/responses/Done"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/requests/{id}/renew:
    parameters:
      - $ref: "#/components/parameters/id"
    post:
      operationId: renewRequest
      summary: Start a request's lease afresh
      x-role: submit
      parameters:
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/brief"
      responses:
        "200": {description: "The request, whatever its state.", content: {application/json: {schema: {$ref: "#/components/schemas/Request"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/caller:
    get:
      operationId: getCaller
      summary: Say who the caller is, and what it may do
      x-role: read
      responses:
        "200":
          description: Without tokens, everyone is an admin with no name.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [name, role, flux]
                properties:
                  name: {type: string}
                  role: {type: string, enum: [read, submit, admin]}
                  flux: {type: boolean, description: "The service takes changes only from Flux, whatever the role."}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues:
    get:
      operationId: listQueues
      summary: List the named queues
      x-role: read
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [queues]
                properties:
                  queues: {type: array, items: {$ref: "#/components/schemas/Queue"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/owners:
    get:
      operationId: listOwners
      summary: List by name the owners who hold, wait, have used something of late, or have limits of their own
      x-role: read
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [owners]
                properties:
                  owners: {type: array, items: {$ref: "#/components/schemas/Owner"}}
                  total: {type: integer}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/drains:
    get:
      operationId: listDrains
      summary: List what is drained and the windows, oldest first
      x-role: read
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [drains]
                properties:
                  drains: {type: array, items: {$ref: "#/components/schemas/Drain"}}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/drains/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: integer, format: int64}}
    delete:
      operationId: endWindow
      summary: Call off a window, or end it early
      x-role: admin
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/history:
    get:
      operationId: listHistory
      summary: List the jobs and drains that have ended, in that order
      description: The limit counts both. A page may be short or empty, and is the last only if it has no `next`.
      x-role: read
      parameters:
        - $ref: "#/components/parameters/owner"
        - $ref: "#/components/parameters/queue"
        - {name: node, in: query, description: Only what was on one of these nodes or workers., schema: {$ref: "#/components/schemas/Hosts"}}
        - {name: job, in: query, description: Only the job with this id., schema: {type: integer, format: int64, minimum: 1}}
        - {name: request, in: query, description: Only the jobs that were granted to this request., schema: {type: string}}
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - {name: order, in: query, description: Which come first., schema: {type: string, enum: [oldest, newest], default: oldest}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [jobs, drains]
                properties:
                  jobs: {type: array, items: {$ref: "#/components/schemas/PastJob"}}
                  drains: {type: array, items: {$ref: "#/components/schemas/PastDrain"}}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/history/usage:
    get:
      operationId: sumHistory
      summary: Sum the use and the waits of ended and running jobs, by owner, queue and period
      description: A job counts for the part of it that lies in the span, which by default is all that is kept.
      x-role: read
      parameters:
        - $ref: "#/components/parameters/owner"
        - $ref: "#/components/parameters/queue"
        - {name: node, in: query, description: Only what was on one of these nodes or workers., schema: {$ref: "#/components/schemas/Hosts"}}
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - {name: periods, in: query, description: The most periods to cut the span into., schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
      responses:
        "200":
          description: The sums.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [since, until, capacity, ended, total, owners, queues, periods]
                properties:
                  since: {type: integer, format: int64}
                  until: {type: integer, format: int64}
                  capacity: {type: object, description: "Of the machine as it is now, by type.", additionalProperties: {type: integer, format: int64}}
                  ended: {type: integer, description: "How many jobs `/v1/history` lists under the same filter."}
                  total: {$ref: "#/components/schemas/UsageSum"}
                  owners: {type: array, items: {$ref: "#/components/schemas/UsageSum"}}
                  queues: {type: array, items: {$ref: "#/components/schemas/UsageSum"}}
                  periods: {type: array, items: {$ref: "#/components/schemas/UsageSum"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/resources:
    get:
      operationId: findResources
      summary: Find vertices, with their ancestors
      x-role: read
      parameters:
        - {name: where, in: query, description: An expression of the REPL's find. Without one everything is found., schema: {type: string}, example: status=up and sched-now=free}
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/brief"
      responses:
        "200":
          description: What was found.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [summary]
                properties:
                  resources: {$ref: "#/components/schemas/Resources"}
                  summary: {$ref: "#/components/schemas/Summary"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: replaceResources
      summary: Make the machine equal to a file
      description: Jobs lose what is removed. To resize or move what a job holds is refused as busy. The file may name no other.
      x-role: admin
      parameters:
        - {name: format, in: query, description: "As the setting graph_format, or binary, which `slotwise apply` sends. By default it is recognised.", schema: {type: string}}
        - {name: dry_run, in: query, description: Only tell the difference., schema: {type: boolean}}
      requestBody:
        required: true
        content:
          "*/*": {schema: {}}
      responses:
        "200":
          description: The difference.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [applied, changes, jobs, warnings]
                properties:
                  applied: {type: boolean}
                  changes:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      required: [kind, what, nodes]
                      properties:
                        kind: {type: string, enum: [remove, add, unset, set, drain]}
                        what: {type: string, description: "The amounts in each node, a property, or the name of a part."}
                        nodes: {type: string, description: A hostlist. It is empty for what is in no node.}
                  jobs: {type: array, description: Those that lose resources., items: {type: integer, format: int64}}
                  warnings: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: changeResources
      summary: Drain or resume vertices, and set or remove properties
      x-role: admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                paths: {$ref: "#/components/schemas/Paths"}
                hosts: {$ref: "#/components/schemas/Hosts"}
                ranks: {$ref: "#/components/schemas/Ranks"}
                status: {type: string, description: Up also takes them out of their windows., enum: [up, down]}
                reason: {type: string, description: Why they are down., maxLength: 1000}
                from: {type: integer, format: int64, description: "With this or until, they are down only in that window, which may overlap running jobs."}
                until: {type: integer, format: int64}
                properties: {type: object, description: Null removes one., additionalProperties: {type: string, nullable: true}}
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: growResources
      summary: Merge a JGF document into the machine
      x-role: admin
      requestBody:
        required: true
        content:
          application/json: {schema: {type: object, required: [graph], properties: {graph: {type: object}}}}
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: shrinkResources
      summary: Remove vertices, with all that lies only below them
      description: Name them in the query or in the body. Jobs lose what they held there.
      x-role: admin
      parameters:
        - {name: path, in: query, schema: {$ref: "#/components/schemas/Paths"}}
        - {name: hosts, in: query, schema: {$ref: "#/components/schemas/Hosts"}}
        - {name: ranks, in: query, schema: {$ref: "#/components/schemas/Ranks"}}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                paths: {$ref: "#/components/schemas/Paths"}
                hosts: {$ref: "#/components/schemas/Hosts"}
                ranks: {$ref: "#/components/schemas/Ranks"}
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/map:
    get:
      operationId: getMap
      summary: Sum the usage of one vertex, and of its children
      description: |
        If the children asked for are more than limit, each tile is a bin of neighbours, which its from and count open.
        If they are fewer, as many further whole levels as fit are nested in their tiles.
        Commands run while a large map is summed, so its tiles may be of slightly different instants.
      x-role: read
      parameters:
        - {name: vertex, in: query, description: A vertex of an earlier answer. Without one it is the root., schema: {type: integer, format: int32, minimum: 0}}
        - {name: from, in: query, description: The position of the first child to show., schema: {type: integer, format: int32, minimum: 0, default: 0}}
        - {name: count, in: query, description: How many children to show. Without it all are., schema: {type: integer, format: int32, minimum: 1}}
        - {name: limit, in: query, description: The most tiles in the answer., schema: {type: integer, minimum: 2, maximum: 1000, default: 256}}
        - {name: binned, in: query, description: Whether the answer lists the vertices that are in bins., schema: {type: boolean, default: false}}
      responses:
        "200":
          description: The vertex, with its ancestors and properties.
          content: {application/json: {schema: {$ref: "#/components/schemas/Tile"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/map/down:
    get:
      operationId: listDown
      summary: List the vertices that put something in a part of the machine out of service
      description: Those are drained or in an open window, and lie in the part or above it.
      x-role: read
      parameters:
        - {name: vertex, in: query, description: As for /v1/map., schema: {type: integer, format: int32, minimum: 0}}
        - {name: from, in: query, description: As for /v1/map., schema: {type: integer, format: int32, minimum: 0, default: 0}}
        - {name: count, in: query, description: As for /v1/map., schema: {type: integer, format: int32, minimum: 1}}
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: The first of them, and how many there are.
          content: {application/json: {schema: {$ref: "#/components/schemas/Vertices"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/map/search:
    get:
      operationId: searchMap
      summary: Find nodes, and other vertices that have children, by name
      x-role: read
      parameters:
        - {name: name, in: query, required: true, description: "The start of a name, in any case, or the whole path of any vertex.", schema: {type: string}}
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: The first of them, and how many there are. Those with the whole name come first.
          content: {application/json: {schema: {$ref: "#/components/schemas/Vertices"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/map/choice:
    get:
      operationId: getChoice
      summary: Say where a job lies on the map
      x-role: read
      parameters:
        - {name: job, in: query, required: true, description: The job's id., schema: {type: integer, format: int64, minimum: 1}}
      responses:
        "200":
          description: What it holds. A slot on a worker has no shapes.
          content: {application/json: {schema: {$ref: "#/components/schemas/Choice"}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: tryChoice
      summary: Say where a jobspec would lie on the map, and hold nothing
      x-role: submit
      requestBody:
        required: true
        description: A jobspec in YAML or JSON, whatever the content type.
        content:
          "*/*": {schema: {$ref: "#/components/schemas/Jobspec"}}
      responses:
        "200":
          description: What it would get now.
          content: {application/json: {schema: {$ref: "#/components/schemas/Choice"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Unsatisfiable"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/workers:
    get:
      operationId: listWorkers
      summary: List the workers, in order of registration
      x-role: read
      parameters:
        - {name: status, in: query, schema: {type: string, enum: [registered, pending, draining, blocked, silent]}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [workers, total]
                properties:
                  lost: {type: array, description: "On the first page: those lost in the last few minutes that have not come back, latest first.", items: {$ref: "#/components/schemas/LostWorker"}}
                  workers: {type: array, items: {$ref: "#/components/schemas/Worker"}}
                  total: {type: integer}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/workers/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: getWorker
      summary: Show a worker
      x-role: read
      responses:
        "200": {$ref: "#/components/responses/Worker"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: registerWorker
      summary: Register a worker; the same again is a heartbeat, and gives 200
      x-role: submit
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [total]
              properties:
                total: {$ref: "#/components/schemas/Profile"}
                default_slots: {type: integer, minimum: 0, default: 1}
                place: {$ref: "#/components/schemas/Place"}
      responses:
        "200": {$ref: "#/components/responses/Worker"}
        "201": {$ref: "#/components/responses/Worker"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: blockWorker
      summary: Keep new slots off a worker, or let them on again
      x-role: submit
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, additionalProperties: false, required: [blocked], properties: {blocked: {type: boolean}}}
      responses:
        "200": {$ref: "#/components/responses/Worker"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: removeWorker
      summary: Say that a worker has stopped; its slots are lost
      x-role: submit
      parameters:
        - $ref: "#/components/parameters/cause"
        - {name: running, in: query, description: "It may still run. It is then lost, and keeps its part of the machine until it has stopped.", schema: {type: boolean, default: false}}
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/workers/{id}/heartbeat:
    parameters:
      - $ref: "#/components/parameters/id"
    post:
      operationId: heartbeat
      summary: Say that a worker lives; after 404 it has been lost, and may register again
      x-role: submit
      responses:
        "200": {$ref: "#/components/responses/Worker"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/dataflows:
    post:
      operationId: startDataflow
      summary: Put a dataflow job's tasks into slots, and take the slots
      x-role: submit
      parameters:
        - {name: id, in: query, description: Makes the call safe to send again. Without it one is made., schema: {type: string, maxLength: 170}}
        - {name: mode, in: query, description: "Default: the plan's, or else the service's.", schema: {type: string, enum: [none, slots, min_resources, tasks, optimal]}}
        - {name: sharing, in: query, description: "Default: the plan's, or else that of the mode.", schema: {type: string, enum: [local_input, task_balanced]}}
        - {name: parallelism, in: query, description: For the nodes that leave it open., schema: {type: integer, minimum: 1}}
        - {name: class, in: query, description: The class of service of all its slots., schema: {type: string}}
        - {name: chain, in: query, description: Merge a stream plan's forward operators., schema: {type: boolean, default: true}}
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/wait"
      requestBody:
        required: true
        description: A Flink job plan or stream plan, or a job graph, as `slotwise plan` reads them.
        content:
          "*/*":
            schema: {}
            example: {vertices: [{id: source, parallelism: 2}, {id: map, parallelism: 4, inputs: [{id: source}]}]}
      responses:
        "200": {description: It has failed since it was started., content: {application/json: {schema: {$ref: "#/components/schemas/Dataflow"}}}}
        "201": {description: All its slots are granted., content: {application/json: {schema: {$ref: "#/components/schemas/Dataflow"}}}}
        "202": {description: Some of its slots wait., content: {application/json: {schema: {$ref: "#/components/schemas/Dataflow"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Unsatisfiable"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listDataflows
      summary: List the dataflows, in order of id
      x-role: read
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [dataflows]
                properties:
                  dataflows: {type: array, items: {$ref: "#/components/schemas/Dataflow"}}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/dataflows/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: getDataflow
      summary: Show a dataflow, or wait until it is not pending
      x-role: read
      parameters:
        - $ref: "#/components/parameters/wait"
      responses:
        "200": {description: The dataflow., content: {application/json: {schema: {$ref: "#/components/schemas/Dataflow"}}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: resizeDataflow
      summary: Give a dataflow another plan. The slots that it still needs stay where they are
      x-role: submit
      parameters:
        - {name: mode, in: query, description: "Default: the plan's, or else the service's.", schema: {type: string, enum: [none, slots, min_resources, tasks, optimal]}}
        - {name: sharing, in: query, description: "Default: the plan's, or else that of the mode.", schema: {type: string, enum: [local_input, task_balanced]}}
        - {name: parallelism, in: query, description: For the nodes that leave it open., schema: {type: integer, minimum: 1}}
        - {name: class, in: query, description: The class of service of all its slots., schema: {type: string}}
        - {name: chain, in: query, description: Merge a stream plan's forward operators., schema: {type: boolean, default: true}}
        - $ref: "#/components/parameters/wait"
      requestBody:
        required: true
        description: A Flink job plan or stream plan, or a job graph, as `slotwise plan` reads them.
        content:
          "*/*":
            schema: {}
            example: {vertices: [{id: source, parallelism: 2}, {id: map, parallelism: 4, inputs: [{id: source}]}]}
      responses:
        "200": {description: "All its slots are granted, or it has failed meanwhile.", content: {application/json: {schema: {$ref: "#/components/schemas/Dataflow"}}}}
        "202": {description: Some of its slots wait., content: {application/json: {schema: {$ref: "#/components/schemas/Dataflow"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "422": {$ref: "#/components/responses/Unsatisfiable"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: endDataflow
      summary: Free a dataflow's slots and forget it
      x-role: submit
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/qos:
    get:
      operationId: getQoS
      summary: Show each class of service against its target. This is kept in the leader's memory only
      x-role: read
      responses:
        "200": {description: The classes., content: {application/json: {schema: {$ref: "#/components/schemas/QoSStatus"}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: reportQoS
      summary: Report what workloads on one worker did, and get the worker's limits
      x-role: submit
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [worker, workloads]
              properties:
                worker: {type: string}
                workloads: {type: array, minItems: 1, maxItems: 128, items: {$ref: "#/components/schemas/QoSMeasurement"}}
                actuator: {$ref: "#/components/schemas/QoSActuator"}
      responses:
        "200": {description: The limits in force., content: {application/json: {schema: {$ref: "#/components/schemas/QoSWorker"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/qos/workers/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: getQoSWorker
      summary: Show the limits of a worker's workloads
      x-role: read
      responses:
        "200": {description: The limits in force., content: {application/json: {schema: {$ref: "#/components/schemas/QoSWorker"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/events:
    get:
      operationId: events
      summary: Follow what happens, as server-sent events
      description: |
        Each has its id, its kind as the event's name, and an Event as data. The kind `missed`, which has
        no id, says that some are no longer kept. With no id to start after, the stream starts from now.
      x-role: read
      parameters:
        - {name: Last-Event-ID, in: header, schema: {type: integer, format: int64, minimum: 0}}
        - {name: after, in: query, description: "As the header, which wins.", schema: {type: integer, format: int64, minimum: 0}}
        - {name: job, in: query, description: Only the events of this job., schema: {type: integer, format: int64, minimum: 1}}
        - {name: back, in: query, description: "With no id, how many events before now to start.", schema: {type: integer, format: int64, minimum: 0, default: 0}}
      responses:
        "200":
          description: The stream.
          headers: {Slotwise-Keep-Alive: {description: The seconds between comments while it is quiet., schema: {type: number}}}
          content: {text/event-stream: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/backup:
    get:
      operationId: backup
      summary: Take a snapshot of the store, for `slotwise restore`; 404 if the service runs in memory
      x-role: admin
      responses:
        "200": {description: The snapshot., content: {application/octet-stream: {schema: {type: string, format: binary}}}}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: metrics
      summary: This server's metrics, for Prometheus
      x-role: read
      responses:
        "200": {description: The metrics., content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /healthz:
    get:
      operationId: health
      summary: Whether the process answers
      security: []
      responses:
        "200": {$ref: "#/components/responses/Health"}
        default: {$ref: "#/components/responses/Problem"}
  /readyz:
    get:
      operationId: ready
      summary: Whether this server leads with a working store, or knows who leads; otherwise 503
      security: []
      responses:
        "200": {$ref: "#/components/responses/Health"}
        default: {$ref: "#/components/responses/Problem"}
  /openapi.yaml:
    get:
      operationId: describe
      summary: This description
      security: []
      responses:
        "200": {description: The description., content: {application/yaml: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Problem"}
  /:
    get:
      operationId: page
      summary: The web page
      security: []
      responses:
        "200": {description: The page., content: {text/html: {}}}
        default: {$ref: "#/components/responses/Problem"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    id: {name: id, in: path, required: true, description: It has no slash or control character., schema: {type: string, maxLength: 200}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    after: {name: after, in: query, description: The `next` of the page before., schema: {type: string}}
    owner: {name: owner, in: query, description: Only this owner's., schema: {type: string}}
    total: {name: total, in: query, description: "If false, there is no total, and a filter looks no further than the page needs.", schema: {type: boolean, default: true}}
    queue: {name: queue, in: query, description: Only those of this queue., schema: {type: string}}
    since: {name: since, in: query, description: Only what had not ended before this Unix second., schema: {type: integer, format: int64, minimum: 0}}
    until: {name: until, in: query, description: Only what was submitted or down by this Unix second., schema: {type: integer, format: int64, minimum: 1}}
    format:
      name: format
      in: query
      description: The format of `resources`.
      schema: {type: string, default: rlite, enum: [simple, pretty_simple, jgf, jgf_shorthand, rlite, rv1, rv1_nosched, rv1_shorthand, json]}
    brief: {name: brief, in: query, description: "Give `summary` in place of `resources`, `slots`, `counts` and `optimal`.", schema: {type: boolean, default: false}}
    explain: {name: explain, in: query, description: "If false, a refusal has only a short explanation, which is quicker.", schema: {type: boolean, default: true}}
    wait: {name: wait, in: query, description: How long to hold the answer back while it is pending., schema: {$ref: "#/components/schemas/Duration"}}
    timeout: {name: timeout, in: query, description: "How long a request may wait; for a batch or a bulk, how long it may be unfulfillable. `none` sets no limit.", schema: {$ref: "#/components/schemas/Duration"}}
    cause: {name: cause, in: query, description: Shown in the status and in events., schema: {type: string, maxLength: 1000}}
  responses:
    Done: {description: It is done and stored.}
    Job: {description: The job., content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}}
    Worker: {description: The worker., content: {application/json: {schema: {$ref: "#/components/schemas/Worker"}}}}
    Health:
      description: It does.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [status]
            properties:
              status: {type: string, enum: [ok]}
              role: {type: string, enum: [leader, standby]}
              leader: {type: string, description: The URL to which a standby forwards.}
    Invalid: {description: The request is wrong., content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
    Conflict: {description: "It does not fit now, or clashes with what exists.", content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
    Unsatisfiable: {description: It can never be done., content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
    Problem:
      description: Any other error.
      headers:
        Retry-After: {description: "Seconds, with 429 and 503.", schema: {type: integer}}
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
  schemas:
    Duration: {type: string, description: 'As "30s", "1h30m" or "2d", or a number of seconds.', example: 30s}
    Next: {type: string, description: The `after` of the next page. The last page has none.}
    Total: {type: integer, description: "How many pass the filters, on all pages."}
    Paths: {type: array, items: {type: string, example: /tiny0/rack0/node0}}
    Hosts: {type: string, description: A hostlist., example: "node[0-3]"}
    Ranks: {type: string, description: An idset., example: 0-3}
    Place: {type: object, description: "A worker's ancestors by level, such as node and rack.", additionalProperties: {type: string}}
    Profile:
      type: object
      description: Amounts of cpu_milli, heap_mib, off_heap_mib, managed_mib, network_mib, and extended resources such as gpu.
      additionalProperties: {type: integer, format: int64, minimum: 0}
    Jobspec:
      description: A jobspec of Flux RFC 14, with or_slot and xor_slot. Only `resources` is required.
      oneOf:
        - {type: string, description: YAML text.}
        - {type: object, required: [resources], properties: {resources: {type: array, items: {type: object}}}}
    Member:
      type: object
      description: One slot. It has a jobspec, or else is cut from a worker.
      properties:
        jobspec: {$ref: "#/components/schemas/Jobspec"}
        profile: {type: object, nullable: true, description: Null or left out for a worker's default share., additionalProperties: {type: integer, format: int64, minimum: 0}}
        profiles: {type: array, description: Alternatives., minItems: 1, maxItems: 64, items: {$ref: "#/components/schemas/Profile"}}
        tasks: {type: integer, minimum: 0, description: The slot's load.}
        class: {type: string, description: "Of service, for /v1/qos.", example: gold}
        locality:
          type: object
          additionalProperties: false
          properties:
            worker: {type: string, description: "Pins the slot to the worker with this id, for which it then waits."}
            preferred: {type: array, description: Workers or nodes., maxItems: 1024, items: {type: string}}
            labels: {type: array, maxItems: 64, items: {type: string}}
            rules: {type: array, maxItems: 64, items: {$ref: "#/components/schemas/Rule"}}
    Ask:
      description: One member, or a bulk of them. It has at least one of jobspec, profile, profiles, locality and bulk.
      allOf:
        - $ref: "#/components/schemas/Member"
        - type: object
          properties:
            job: {type: string, description: "The dataflow job, for sharing groups, rules and balancing."}
            task: {type: string, example: "map#3"}
            bulk: {type: array, description: All jobspecs or all profiles; granted whole or not at all., minItems: 1, maxItems: 10000, items: {$ref: "#/components/schemas/Member"}}
    Rule:
      type: object
      additionalProperties: false
      required: [relation, level, label]
      properties:
        relation: {type: string, enum: [same, different]}
        level: {type: string, example: rack}
        label: {type: string}
        hard: {type: boolean, default: false}
        weight: {type: integer, default: 1}
    Resources:
      description: In the chosen format; a string for the trees. An empty object if the format has nothing to show.
      oneOf: [{type: object}, {type: array, items: {}}, {type: string}]
    PastJob:
      type: object
      additionalProperties: false
      required: [id, priority, submitted, start, end, ended, state, summary]
      properties:
        id: {type: integer, format: int64}
        owner: {type: string}
        request: {type: string}
        queue: {type: string}
        priority: {type: integer}
        submitted: {type: integer, format: int64}
        start: {type: integer, format: int64, description: "After `ended`, for a reservation that never started."}
        end: {type: integer, format: int64, nullable: true, description: As booked.}
        ended: {type: integer, format: int64}
        state: {type: string, description: "`released`, or `lost` if the service ended it."}
        cause: {type: string}
        summary: {$ref: "#/components/schemas/Summary"}
        worker: {type: string, description: If it was a slot on one. The totals are then its profile.}
    PastDrain:
      type: object
      additionalProperties: false
      required: [start, ended]
      properties:
        hosts: {$ref: "#/components/schemas/Hosts"}
        paths: {$ref: "#/components/schemas/Paths"}
        reason: {type: string}
        start: {type: integer, format: int64}
        ended: {type: integer, format: int64}
    UsageSum:
      type: object
      additionalProperties: false
      required: [jobs, started, mean_wait_s, max_wait_s, seconds, utilisation]
      properties:
        name: {type: string, description: Of an owner or a queue.}
        start: {type: integer, format: int64, description: Of a period.}
        end: {type: integer, format: int64, description: Of a period.}
        jobs: {type: integer, description: How many ran in the span.}
        started: {type: integer, description: How many started in it. The waits are theirs.}
        mean_wait_s: {type: number}
        max_wait_s: {type: integer, format: int64}
        seconds: {type: object, description: "Amount × time held, by type.", additionalProperties: {type: number}}
        utilisation: {type: object, description: "`seconds` over capacity × the span. A shared node counts for each job.", additionalProperties: {type: number}}
    Summary:
      type: object
      additionalProperties: false
      required: [nodes, totals]
      properties:
        nodes: {$ref: "#/components/schemas/Hosts"}
        totals: {type: object, description: "By type: what is held exclusively or was found, and every node touched.", additionalProperties: {type: integer, format: int64}}
    Tile:
      type: object
      description: A vertex with the sums of all that lies at and below it, or a bin, which is named after its first vertex.
      additionalProperties: false
      required: [vertex, name, type, children, usage]
      properties:
        vertex: {type: integer, format: int32, description: "Its number, which lasts while the machine grows and shrinks."}
        name: {type: string}
        type: {type: string}
        path: {type: string}
        children: {type: integer, description: "How many it has, shown or not."}
        usage:
          type: array
          description: By type. An amount counts once, under the first that holds of allocated, down and reserved; the rest is free.
          items:
            type: object
            additionalProperties: false
            required: [type, total, allocated, down, reserved]
            properties:
              type: {type: string}
              unit: {type: string}
              total: {type: integer, format: int64}
              allocated: {type: integer, format: int64}
              down: {type: integer, format: int64}
              reserved: {type: integer, format: int64}
              draining: {type: integer, format: int64, description: The part of allocated that is down too.}
        draining_nodes: {type: integer, format: int64, description: "The nodes that are down, and of which a job still holds something."}
        tiles: {type: array, items: {$ref: "#/components/schemas/Tile"}}
        bin:
          type: object
          additionalProperties: false
          required: [from, count, last]
          properties:
            from: {type: integer}
            count: {type: integer}
            last: {type: string, description: The name of its last vertex.}
        ancestors:
          type: array
          description: Of the outermost tile only, from the root down.
          items: {type: object, additionalProperties: false, required: [vertex, name], properties: {vertex: {type: integer, format: int32}, name: {type: string}}}
        properties: {type: object, description: Of the outermost tile only., additionalProperties: {type: string}}
        binned: {type: array, description: "Of the outermost tile only: the vertices of all its bins, in order.", items: {type: integer, format: int32}}
    Vertices:
      type: object
      additionalProperties: false
      required: [vertices, total]
      properties:
        total: {type: integer}
        vertices:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [vertex, name, type, path]
            properties:
              vertex: {type: integer, format: int32}
              name: {type: string}
              type: {type: string}
              path: {type: string}
              draining: {type: boolean, description: "Only of one that is down, or lies in something that is: whether a job still holds some of it."}
              reason: {type: string, description: Why it was drained.}
              since: {type: integer, format: int64}
              until: {type: integer, format: int64, description: The end of its window.}
    Choice:
      type: object
      additionalProperties: false
      required: [optimal, shapes]
      properties:
        optimal: {type: boolean}
        warnings: {type: array, items: {type: string}}
        shapes:
          type: array
          description: One for each entry of the jobspec that made slots. A job without slots has one, of all that it holds exclusively.
          items:
            type: object
            additionalProperties: false
            required: [request, label, slots, totals, vertices]
            properties:
              request: {type: string}
              label: {type: string}
              slots: {type: integer}
              totals:
                type: array
                items: {type: object, additionalProperties: false, required: [type, amount], properties: {type: {type: string}, unit: {type: string}, amount: {type: integer, format: int64}}}
              vertices:
                type: array
                description: The numbers of its vertices and their ancestors, as ascending runs, each with its first and last.
                items: {type: array, minItems: 2, maxItems: 2, items: {type: integer, format: int32}}
    Satisfiable:
      type: object
      additionalProperties: false
      required: [status]
      properties:
        status: {type: string, enum: [satisfiable]}
        warnings: {type: array, items: {type: string}}
    Job:
      type: object
      nullable: true
      additionalProperties: false
      required: [status, start, end]
      properties:
        id: {type: integer, format: int64, description: A dry run has none.}
        status: {type: string, enum: [allocated, reserved, overdue, matched]}
        start: {type: integer, format: int64}
        end: {type: integer, format: int64, nullable: true}
        owner: {type: string}
        request: {type: string, description: The slot request that it was granted to.}
        queue: {type: string}
        preempt_at: {type: integer, format: int64, description: "When it will be ended for another job, once it has been warned."}
        reason: {type: string, description: "Why a reservation cannot start, if some of its resources are down."}
        resources: {$ref: "#/components/schemas/Resources"}
        optimal: {type: boolean, description: Whether the mix of alternatives is proved to be the selector's best.}
        counts:
          type: array
          description: The values that ranges took.
          items:
            type: object
            additionalProperties: false
            required: [request, values]
            properties:
              request: {type: string}
              values: {type: array, items: {type: integer, format: int64}}
        slots:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [request, alternative, label, vertices]
            properties:
              request: {type: string, example: "resources[0].with[1]"}
              alternative: {type: integer}
              label: {type: string}
              vertices:
                type: array
                items:
                  type: object
                  additionalProperties: false
                  required: [path, type, amount]
                  properties: {path: {type: string}, type: {type: string}, amount: {type: integer, format: int64}, unit: {type: string}}
        summary: {$ref: "#/components/schemas/Summary"}
        worker_slot:
          type: object
          additionalProperties: false
          required: [worker, profile, alternative, locality]
          properties:
            worker: {type: string}
            profile: {$ref: "#/components/schemas/Profile"}
            alternative: {type: integer}
            class: {type: string}
            locality: {type: string, enum: [LOCAL, HOST_LOCAL, NON_LOCAL, UNCONSTRAINED]}
            broken: {type: array, description: Soft rules., items: {$ref: "#/components/schemas/Rule"}}
        warnings: {type: array, items: {type: string}}
    Request:
      type: object
      additionalProperties: false
      required: [id, state, job, reason, cause, estimated_start, mode, priority, submitted, deadline]
      properties:
        id: {type: string}
        state: {type: string, enum: [pending, granted, released, lost, timed_out, cancelled, failed]}
        job: {$ref: "#/components/schemas/Job"}
        jobs: {type: array, description: "Of a granted bulk, one for each member.", items: {$ref: "#/components/schemas/Job"}}
        reason: {type: string, description: "Why it waits, if it is among the first that do.", enum: ["", no_resources, behind_others, blocked, waiting_for_worker, at_max, gathering, over_quota, held]}
        cause: {type: string, description: Why it ended.}
        estimated_start: {type: integer, format: int64, nullable: true}
        mode: {type: string, description: Empty if its cancel came first., enum: ["", immediate, queued, batch]}
        priority: {type: integer}
        group: {type: string}
        owner: {type: string}
        queue: {type: string, description: The named queue that it is in.}
        held: {type: boolean}
        warnings: {type: array, items: {type: string}, description: Of a request that waits.}
        submitted: {type: integer, format: int64}
        deadline: {type: integer, format: int64, nullable: true}
        explanation: {type: string}
        shortfalls: {$ref: "#/components/schemas/Shortfalls"}
        earliest_start: {type: integer, format: int64}
    Amounts: {type: object, description: By resource type., additionalProperties: {type: integer, format: int64}}
    Queue:
      type: object
      description: A limit that is left out is none.
      additionalProperties: false
      required: [name, default, jobs, waiting, priority]
      properties:
        name: {type: string}
        default: {type: boolean}
        jobs: {type: integer}
        waiting: {type: integer, description: Its requests that are not held.}
        priority: {type: integer, description: Is added to that of its requests.}
        policy: {type: string, description: If it has one of its own., enum: [fcfs, easy, hybrid, conservative]}
        requires: {type: array, description: The properties of its nodes., items: {type: string}}
        owners: {type: array, description: "Who may use it, if not all may.", items: {type: string}}
        default_time_s: {type: integer, format: int64}
        max_time_s: {type: integer, format: int64}
        max: {$ref: "#/components/schemas/Amounts"}
    Owner:
      type: object
      description: A limit that is left out is none.
      additionalProperties: false
      required: [name, jobs, waiting, held]
      properties:
        name: {type: string}
        jobs: {type: integer}
        waiting: {type: integer}
        held: {$ref: "#/components/schemas/Amounts"}
        max: {$ref: "#/components/schemas/Amounts"}
        max_running: {type: integer}
        max_waiting: {type: integer}
        max_priority: {type: integer}
        max_ahead_s: {type: integer, format: int64}
        share: {type: number, description: "Under fair share, its part of all shares, as of the last order of the queue."}
        use: {type: number, description: Likewise its part of all recent use.}
    Drain:
      type: object
      additionalProperties: false
      required: [id, reason, since]
      properties:
        id: {type: integer, format: int64, description: 0 for what was down when the machine was loaded.}
        hosts: {$ref: "#/components/schemas/Hosts"}
        paths: {$ref: "#/components/schemas/Paths"}
        reason: {type: string}
        since: {type: integer, format: int64, description: When it was ordered.}
        from: {type: integer, format: int64, description: Only a window has it.}
        until: {type: integer, format: int64}
    Worker:
      type: object
      additionalProperties: false
      required: [id, state, blocked, total, free, default_slots, place, jobs, tasks, timeout_s]
      properties:
        id: {type: string}
        state: {type: string, description: "One that is queued waits for its part of the machine, and one that is draining is to stop.", enum: [registered, pending, draining, queued]}
        owner: {type: string}
        type: {type: string, description: "Its entry in the catalogue, if the service started it."}
        blocked: {type: boolean}
        total: {$ref: "#/components/schemas/Profile"}
        free: {$ref: "#/components/schemas/Profile"}
        default_slots: {type: integer}
        drained: {type: boolean, description: "Its node is down, so it takes no new slots."}
        hosts: {$ref: "#/components/schemas/Hosts"}
        place: {$ref: "#/components/schemas/Place"}
        jobs: {type: array, description: Its slots., items: {type: integer, format: int64}}
        tasks: {type: integer, description: "The load of its slots, in which a dataflow's tasks count by weight."}
        task_count: {type: integer, description: "In a list only: how many tasks those are."}
        timeout_s: {type: number, description: How long it may stay silent before it is lost.}
        last_heard: {type: integer, format: int64, description: "Its last heartbeat, in Unix seconds, while it is registered."}
        silent: {type: boolean, description: Whether it has missed a heartbeat.}
        silent_s: {type: number, description: "How long ago that was, if a second or more."}
    LostWorker:
      type: object
      additionalProperties: false
      required: [id, total, place, jobs, lost_at, cause]
      properties:
        id: {type: string}
        type: {type: string}
        total: {$ref: "#/components/schemas/Profile"}
        place: {$ref: "#/components/schemas/Place"}
        jobs: {type: array, description: The slots that went with it., items: {type: integer, format: int64}}
        lost_at: {type: integer, format: int64}
        cause: {type: string}
    QoSMeasurement:
      type: object
      description: What one workload did since its reporter's last report. It has a job, or else a name and a class. What is left out is unknown.
      additionalProperties: false
      properties:
        job: {type: integer, format: int64, description: A slot on this worker that has a class.}
        name: {type: string, pattern: "^[A-Za-z0-9._-]{1,64}$", description: Only for the worker's owner.}
        class: {type: string}
        threads: {type: integer, minimum: 0, description: The most cores that it can use.}
        reserved_bytes: {type: integer, format: int64, minimum: 0, description: Memory that it always keeps.}
        ended: {type: boolean, description: It runs no more.}
        seconds: {type: number, minimum: 0, description: "The time covered. Default: one period."}
        events:
          type: object
          additionalProperties: false
          properties:
            arrivals: {type: integer, format: int64, minimum: 0}
            completions: {type: integer, format: int64, minimum: 0}
            violations: {type: integer, format: int64, minimum: 0, description: Completions that missed the deadline.}
            queue: {type: integer, format: int64, minimum: 0, description: Events waiting at the end.}
        cpu_seconds: {type: number, minimum: 0}
        memory_bytes: {type: integer, format: int64, minimum: 0, description: "The working set at the end, without idle page cache."}
    QoSActuator:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string, maxLength: 64}
        caveats: {type: array, description: What it cannot enforce., maxItems: 16, items: {type: string, maxLength: 256}}
    QoSWorker:
      type: object
      additionalProperties: false
      required: [worker, mode, period_s, next_step_s, infeasible, workloads]
      properties:
        worker: {type: string}
        mode: {type: string, enum: [planned, held, fallback]}
        period_s: {type: number}
        next_step_s: {type: number, description: "From now, until the limits may change."}
        infeasible: {type: array, description: Classes whose targets no caps would meet., items: {type: string}}
        actuator: {$ref: "#/components/schemas/QoSActuator"}
        workloads:
          type: array
          items:
            type: object
            description: A cap, memory or queue of 0 is no limit.
            additionalProperties: false
            required: [name, class, weight, cap_cores, memory_bytes, max_queue]
            properties:
              name: {type: string, example: "job:7"}
              class: {type: string}
              weight: {type: number}
              cap_cores: {type: number}
              memory_bytes: {type: integer, format: int64}
              max_queue: {type: integer, format: int64, description: The events that fit in that memory.}
    QoSStatus:
      type: object
      additionalProperties: false
      required: [period_s, workers, classes]
      properties:
        period_s: {type: number}
        time: {type: number, description: When the last whole period ended.}
        workers: {type: integer, description: That have workloads.}
        classes:
          type: array
          description: The most important first.
          items:
            type: object
            additionalProperties: false
            required: [name, deadline_s, target, violation_rate, workloads, capped, infeasible, history]
            properties:
              name: {type: string}
              deadline_s: {type: number}
              target: {type: number}
              violation_rate: {type: number, nullable: true, description: Over the last 30 periods; null with no completions.}
              workloads: {type: integer}
              capped: {type: integer}
              infeasible: {type: integer, description: Workers on which no caps would meet the target.}
              history:
                type: array
                description: Those of the last 300 periods in which it had workloads, oldest first, each summed over all workers.
                items:
                  type: object
                  additionalProperties: false
                  required: [time, arrivals, completions, violations, queue, violation_rate, cores, cap_cores]
                  properties:
                    time: {type: number}
                    arrivals: {type: integer, format: int64}
                    completions: {type: integer, format: int64}
                    violations: {type: integer, format: int64}
                    queue: {type: integer, format: int64}
                    reports: {type: integer, description: How many workloads reported their events.}
                    violation_rate: {type: number, nullable: true}
                    cores: {type: number, description: "Used, as far as that was measured."}
                    cap_cores: {type: number, description: Of the workloads that have a cap.}
    Dataflow:
      type: object
      additionalProperties: false
      required: [id, state, slots]
      properties:
        id: {type: string}
        state: {type: string, enum: [pending, granted, failed]}
        warnings: {type: array, items: {type: string}}
        owner: {type: string}
        cause: {type: string}
        slots:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [group, tasks, load, worker, request, attempts]
            properties:
              group: {type: string}
              tasks: {type: array, items: {type: string, example: "map#3"}}
              load: {type: integer, description: "The tasks' weights, summed and rounded."}
              profile: {$ref: "#/components/schemas/Profile"}
              worker: {type: string, description: Empty while it waits.}
              request: {type: string}
              attempts: {type: integer}
              class: {type: string}
    Event:
      type: object
      additionalProperties: false
      required: [kind]
      properties:
        id: {type: integer, format: int64}
        time: {type: integer, format: int64}
        kind:
          type: string
          enum: [missed, job_allocated, job_reserved, job_started, job_changed, job_ended,
            request_pending, request_granted, request_released, request_lost, request_timed_out, request_cancelled, request_failed,
            job_preempting, job_preempted, request_changed, resources_changed, worker_wanted, worker_registered, worker_changed, worker_released, worker_lost, worker_removed,
            strategy_refused, dataflow_created, dataflow_changed, dataflow_ended]
        owner: {type: string}
        job: {type: integer, format: int64}
        request: {type: string}
        worker: {type: string}
        worker_type: {type: string}
        hosts: {$ref: "#/components/schemas/Hosts"}
        dataflow: {type: string}
        cause: {type: string}
    Shortfalls:
      type: array
      description: The requests of the jobspec that could not be met, outer ones first.
      items:
        type: object
        additionalProperties: false
        required: [request, line, type, needed, offered, where, down, busy, excluded, too_small, text]
        properties:
          request: {type: string, example: "resources[0].with[1]"}
          line: {type: integer}
          type: {type: string}
          needed: {type: integer, format: int64}
          offered: {type: integer, format: int64}
          where: {type: string, description: The path that offers most; empty for the whole machine.}
          down: {type: integer, format: int64}
          busy: {type: integer, format: int64}
          excluded: {type: integer, format: int64}
          too_small: {type: integer, format: int64}
          text: {type: string}
    Problem:
      type: object
      additionalProperties: false
      required: [type, title, status, code, detail]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        code:
          type: string
          enum: [invalid, unauthorized, forbidden, not_found, method_not_allowed, busy, gave_up, no_resources, duplicate_id,
            group_mismatch, group_conflict, over_quota, over_limit, too_large, unsatisfiable, conflicting_constraints, idempotency_key_reused,
            overloaded, queue_full, internal, no_leader, unavailable, outcome_unknown]
        detail: {type: string}
        explanation: {type: string}
        shortfalls: {$ref: "#/components/schemas/Shortfalls"}
        earliest_start: {type: integer, format: int64}
