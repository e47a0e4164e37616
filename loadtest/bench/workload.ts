import { fileURLToPath } from "node:url";

/** Where generated inputs and the outputs of each run go. It is kept, so that data is generated once. */
export const DATA_FOLDER = process.env.SHARDRANK_BENCH_DIR ?? ".bench";

export const CLI = [process.execPath, fileURLToPath(import.meta.resolve("#cli"))];

export const PYTHON = process.env.PYTHON ?? "python3";

export const THREADS = 2;

export const peerScript = (name: string): string => fileURLToPath(new URL(`peers/${name}`, import.meta.url));

export interface Contender {
  name: string;
  /** Whole processes that write the answer to `output`. Where there are several, the quickest counts. */
  commands(output: string): string[][];
}

/** A call of the library, which any interface can run. The one input of `sql` is its script. */
export interface Job {
  command: "top" | "similar" | "sql";
  inputs: string[];
  options: Record<string, string | number | true | string[]>;
}

export interface Prepared {
  ours: Job | Contender;
  /** The first is the one that the targets speak of. The others run with `--all-peers`. */
  peers: Contender[];
  /** Throws unless the two outputs hold the same answer. */
  check(ours: string, peers: string): Promise<void>;
  close?(): Promise<void>;
}

export interface Workload {
  name: string;
  /** The least ratio of the first peer's time to ours that the project accepts, and the one it aims for. */
  target?: { floor: number; goal: number };
  /** The extension of the outputs, if not `.csv`. */
  extension?: string;
  /** `scale` multiplies the size of the input. */
  prepare(scale: number): Promise<Prepared>;
}
