import { InputError } from "./errors.js";
import type { Replan } from "./inference.js";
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

/** How a runner ends a job whose plan assumed wrong types. Whoever made the plan then makes another. */
export class ReplanNeeded extends InputError {
  constructor(readonly replan: Replan) {
    super("TYPES_CHANGED", "The job stopped, because its plan assumed other types than the input's rows call for", {
      hint: "The command line and the library plan such a job again. Through the API, submit top or similar instead of a plan.",
    });
  }
}
