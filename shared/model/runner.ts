import type { RunOptions } from "./options.js";
import type { Plan } from "./plan.js";
import type { JobReport } from "./report.js";
import type { BlockReader, StageOutput } from "./run.js";
import type { Column } from "./types.js";

/** A finished job, whose rows can be read any number of times until it is released. */
export interface Outcome extends StageOutput {
  columns: Column[];
  blocks: BlockReader;
  report: JobReport;
  release(): Promise<void>;
}

/** Runs plans: on this machine's threads, or through a coordinator. */
export interface Runner {
  run(plan: Plan, options: RunOptions): Promise<Outcome>;
}
