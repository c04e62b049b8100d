// The parts of the HTTP API that the page reads, for its JSDoc comments. /openapi.yaml has them all.

interface Place { vertex: number; name: string }
interface Usage { type: string; unit?: string; total: number; allocated: number; down: number; reserved: number; draining: number }
type Units = Map<string, string | undefined>;
interface Tile extends Place {
  type: string;
  children: number;
  usage: Usage[];
  path?: string;
  draining_nodes?: number;
  tiles?: Tile[];
  bin?: { from: number; count: number; last: string };
}
interface MachineMap extends Tile { ancestors: Place[]; properties?: Record<string, string>; binned?: number[] }
interface Located extends Place { type: string; path: string; draining?: boolean; reason?: string; since?: number; until?: number }
interface VertexList { vertices: Located[]; total: number }
interface Shape {
  request: string;
  label: string;
  slots: number;
  totals: { type: string; amount: number; unit?: string }[];
  vertices: [first: number, last: number][];
}
interface MapChoice { shapes: Shape[]; optimal: boolean; warnings?: string[] }

interface Caller { name: string; role: "read" | "submit" | "admin"; flux: boolean }

type Profile = Record<string, number>;
interface Job {
  id: number;
  status: string;
  start: number;
  end: number | null;
  owner?: string;
  request?: string;
  queue?: string;
  reason?: string;
  preempt_at?: number;
  summary?: { nodes: string; totals: Profile };
  worker_slot?: { worker: string; profile: Profile };
  warnings?: string[];
}
interface JobList { jobs: Job[]; total: number; next?: string }

interface Shortfall { line: number; type: string; needed: number; offered: number }
interface Refusal { explanation?: string; shortfalls?: Shortfall[]; earliest_start?: number }
interface Problem extends Refusal { status: number; code: string; detail: string }

interface SlotRequest extends Refusal {
  id: string;
  state: string;
  job: Job | null;
  jobs?: Job[];
  reason: string;
  cause: string;
  estimated_start: number | null;
  priority: number;
  owner?: string;
  queue?: string;
  held?: boolean;
  warnings?: string[];
  submitted: number;
  deadline: number | null;
}
interface RequestList { requests: SlotRequest[]; total: number; next?: string }

interface Queue {
  name: string;
  default: boolean;
  jobs: number;
  waiting: number;
  priority: number;
  policy?: string;
  requires?: string[];
  owners?: string[];
  default_time_s?: number;
  max_time_s?: number;
  max?: Profile;
}
interface QueueList { queues: Queue[] }
interface Owner {
  name: string;
  jobs: number;
  waiting: number;
  held: Profile;
  max?: Profile;
  max_running?: number;
  max_waiting?: number;
  share?: number;
  use?: number;
}
interface OwnerList { owners: Owner[]; total: number; next?: string }
interface Drain { id: number; hosts?: string; paths?: string[]; reason: string; from?: number; until?: number }
interface DrainList { drains: Drain[]; next?: string }

interface PastJob {
  id: number;
  owner?: string;
  request?: string;
  queue?: string;
  submitted: number;
  start: number;
  ended: number;
  state: string;
  cause?: string;
  summary: { nodes: string; totals: Profile };
  worker?: string;
}
interface PastDrain { hosts?: string; paths?: string[]; reason?: string; start: number; ended: number }
interface PastList { jobs: PastJob[]; drains: PastDrain[]; next?: string }
interface UsageSum { jobs: number; started: number; mean_wait_s: number; max_wait_s: number; seconds: Profile; utilisation: Profile }
interface UsageReport {
  since: number;
  capacity: Profile;
  ended: number;
  total: UsageSum;
  owners: (UsageSum & { name: string })[];
  periods: (UsageSum & { start: number })[];
}

interface SlotWorker {
  id: string;
  state: string;
  type?: string;
  blocked: boolean;
  drained?: boolean;
  total: Profile;
  free: Profile;
  default_slots: number;
  place: Record<string, string>;
  jobs: number[];
  tasks: number;
  task_count?: number;
  silent?: boolean;
  silent_s?: number;
  timeout_s: number;
}
interface LostWorker { id: string; type?: string; place: Record<string, string>; jobs: number[]; lost_at: number; cause: string }
interface WorkerList { workers: SlotWorker[]; total: number; lost?: LostWorker[]; next?: string }

interface QoSPoint { time: number; reports: number; queue: number; violation_rate: number | null; cores: number; cap_cores: number }
interface QoSClass {
  name: string;
  deadline_s: number;
  target: number;
  violation_rate: number | null;
  workloads: number;
  capped: number;
  infeasible: number;
  history: QoSPoint[];
}
interface QoSStatus { period_s: number; time: number; workers: number; classes: QoSClass[] }

interface ServiceEvent { id: number; time: number; kind: string; owner?: string; request?: string; cause?: string }

/** One tab of the page. */
interface View {
  title: string;
  /** Fetches what the view shows, and returns what draws it in the view's own element. */
  load(params: URLSearchParams): Promise<(root: HTMLElement) => void>;
  /** How often to load it when no event comes, in milliseconds. */
  period?: number;
}
