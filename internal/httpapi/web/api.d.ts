// The parts of the HTTP API that the page reads, for its JSDoc comments. /openapi.yaml has them all.

interface Place { vertex: number; name: string }
interface Usage { type: string; unit?: string; total: number; allocated: number; down: number; reserved: number }
interface Tile extends Place {
  type: string;
  children: number;
  usage: Usage[];
  tiles?: Tile[];
  bin?: { from: number; count: number; last: string };
}
interface MachineMap extends Tile { ancestors: Place[]; properties?: Record<string, string>; binned?: number[] }
interface Shape {
  request: string;
  label: string;
  slots: number;
  totals: { type: string; amount: number; unit?: string }[];
  vertices: [first: number, last: number][];
}
interface MapChoice { shapes: Shape[]; optimal: boolean; warnings?: string[] }

type Profile = Record<string, number>;
interface Job {
  id: number;
  status: string;
  start: number;
  end: number | null;
  owner?: string;
  request?: string;
  summary?: { nodes: string; totals: Profile };
  worker_slot?: { worker: string; profile: Profile };
  warnings?: string[];
}
interface JobList { jobs: Job[]; next?: string }

interface Shortfall { line: number; needed: number; offered: number }
interface Refusal { explanation?: string; shortfalls?: Shortfall[]; earliest_start?: number }
interface Problem extends Refusal { status: number; code: string; detail: string }

interface SlotRequest extends Refusal {
  id: string;
  state: string;
  job: Job | null;
  reason: string;
  cause: string;
  estimated_start: number | null;
  priority: number;
  owner?: string;
  submitted: number;
  deadline: number | null;
}
interface RequestList { requests: SlotRequest[]; total: number; next?: string }

interface SlotWorker {
  id: string;
  state: string;
  type?: string;
  blocked: boolean;
  total: Profile;
  free: Profile;
  default_slots: number;
  place: Record<string, string>;
  jobs: number[];
  tasks: number;
}
interface WorkerList { workers: SlotWorker[]; total: number; next?: string }

interface QoSPoint { time: number; queue: number; violation_rate: number | null; cores: number; cap_cores: number }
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
interface QoSStatus { period_s: number; workers: number; classes: QoSClass[] }

/** One tab of the page. */
interface View {
  title: string;
  /** Fetches what the view shows, and returns what draws it in the view's own element. */
  load(params: URLSearchParams): Promise<(root: HTMLElement) => void>;
  /** How often to load it when no event comes, in milliseconds. */
  period?: number;
}
