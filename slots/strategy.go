package slots

// Strategy decides one allocation round: which demands get a slot now, which wait for a worker that
// is on its way, and which workers to start and release.
//
// Decide is a pure function. It is given the demands by priority, then oldest first, changes neither argument, keeps
// no reference to them, and answers equal inputs equally. The service checks each decision against
// capacity, limits and hard rules before it applies any of it.
type Strategy interface {
	Decide(Snapshot, []Demand) Decision
}

// Balance chooses among the registered workers on which a slot fits, after rules and preferences.
type Balance string

// A worker's utilisation is the larger of the used fraction of its cpu and that of its memory, all
// kinds summed.
const (
	BalanceNone         Balance = "none"          // the first worker
	BalanceSlots        Balance = "slots"         // the lowest utilisation
	BalanceMinResources Balance = "min_resources" // the highest utilisation, so that others can go idle
	BalanceTasks        Balance = "tasks"         // each job's heaviest slots first, to the worker with the fewest tasks
)

// Snapshot is what a [Strategy] sees of the service.
type Snapshot struct {
	// Workers are in order of registration, which breaks ties.
	Workers []Worker
	// Catalogue lists the workers that can be started. With none, the workers are fixed.
	Catalogue []WorkerType
	// Mode is [BalanceNone] if empty.
	Mode Balance
	// CountAllJobs makes [BalanceTasks] count the tasks of all jobs, not only the demand's own.
	CountAllJobs bool
	// Redundancy is how many workers of the catalogue's first type must be free in sum.
	Redundancy int
	// Minimum is a floor for the summed totals of the unblocked workers, and Maximum a cap for those
	// of all workers. In both, the kinds of memory count as one sum, so [MemoryMiB] bounds
	// them all. An absent name has no bound.
	Minimum, Maximum Profile
}

// WorkerType is a kind of worker that can be started.
type WorkerType struct {
	Name  string  `json:"name"`
	Total Profile `json:"total"`
	// DefaultSlots divides Total into default shares; 0 means 1.
	DefaultSlots int `json:"default_slots,omitzero"`
	// Cost is the price of one worker in any unit, counted to a millionth.
	Cost float64 `json:"cost,omitzero"`
	// Max limits the workers of this type, registered and pending; 0 means no limit.
	Max int `json:"max,omitzero"`
}

// WorkerState tells a worker that can take slots from one that is on its way.
type WorkerState string

// The states of a [Worker].
const (
	WorkerRegistered WorkerState = "registered"
	WorkerPending    WorkerState = "pending" // asked for, not yet registered
)

// Worker is one worker in a [Snapshot].
type Worker struct {
	ID string
	// Type names its entry in the catalogue, if it has one.
	Type  string
	State WorkerState
	// Free is Total less the held slots. Pencil marks are not subtracted: each round makes them anew.
	Total, Free Profile
	// DefaultSlots divides Total into default shares; 0 means 1.
	DefaultSlots int
	// Blocked workers take no slots, and count towards the maximum only.
	Blocked bool
	// Releasable says that the service started the worker and that it has no future reservation.
	// No other worker is released, registered or pending.
	Releasable bool
	// IdleExpired says that it has had no slots for the idle timeout.
	IdleExpired bool
	// Place maps a level, such as [LevelNode], to the worker's ancestor there, by a name that no
	// other ancestor at that level has. It is nil while the worker is pending. A worker satisfies no
	// hard rule at a level that is missing here, other than [LevelWorker].
	Place map[string]string
	Slots []HeldSlot
	// ClaimedBy is the id of a demand that has waited long, or empty. The worker then takes only that
	// demand, those that must be placed with it, and earlier ones; none, if the round lacks that demand.
	ClaimedBy string
}

// HeldSlot is a granted slot on a [Worker].
type HeldSlot struct {
	Job     string
	Profile Profile
	// Labels and Rules are those of the request's [Locality].
	Labels []string
	Rules  []Rule
	// Tasks is the slot's load; 0 means 1.
	Tasks int
	// Bounded says that the slot will be freed: it is a batch slot, or has an end time.
	Bounded bool
}

// Demand is a waiting request for one slot.
type Demand struct {
	// ID is unique within a round.
	ID, Job string
	// Profiles are alternatives, in order of preference. With none, the slot is the default share of
	// the worker that it lands on.
	Profiles []Profile
	Locality Locality
	// Tasks is the slot's load; 0 means 1.
	Tasks int
	// Bulk, unless empty, joins the demands that have it: they are placed all or none.
	Bulk string
	// NoNewWorkers means now or never: the demand is not pencilled, and starts no worker.
	NoNewWorkers bool
	// Priority is the request's; the higher goes first.
	Priority int
	// AssumePlace lets the demand wait for a pending or new worker although a hard rule above
	// [LevelWorker] binds it. The worker's place is not known yet, and may meet the rule.
	AssumePlace bool
}

// Decision is a [Strategy]'s answer. A demand appears in at most one of its lists; one that appears
// in none keeps waiting.
type Decision struct {
	// Placements are slots to grant now, on registered workers.
	Placements []Placement
	// Pencilled are demands that wait for a pending or new worker. They book nothing. Members of a
	// bulk that waits for such a worker may be pencilled on registered ones.
	Pencilled []Placement
	// Start has the type name of each worker to start.
	Start []string
	// Release has the id of each worker to stop or call off.
	Release []string
	// Unfulfillable are the demands that fit on no worker now and exceed every type of the
	// catalogue. Without a catalogue there are none, as any worker may yet register.
	Unfulfillable []string
	// AtMax are the demands for which a worker would be started but for [Snapshot.Maximum] or
	// [WorkerType.Max].
	AtMax []string
	// Optimal says that the strategy proved that no better placement exists.
	Optimal bool
}

// Placement puts one demand on one worker.
type Placement struct {
	// Demand is the demand's id.
	Demand string
	// Worker is an index in [Snapshot.Workers]; len(Workers)+i stands for [Decision.Start][i].
	Worker int
	// Alternative is an index in [Demand.Profiles]; 0 for a default share.
	Alternative int
	// Profile is the slot's size: that alternative, or the worker's default share. It may be the
	// very map of the demand or of another placement, so treat it as read-only.
	Profile Profile
}
