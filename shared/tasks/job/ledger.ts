import type { RowFault } from "../../model/errors.js";
import type { Plan } from "../../model/plan.js";
import type { StageOutput } from "../../model/run.js";
import type { Task, TaskResult } from "../../model/task.js";

/** How a runner cuts a job up. It is fixed when the job starts, and never changes the result. */
export interface JobShape {
  mapSlots: number;
  reduceSlots: number;
  /** The most that one task reads, unless the plan names a split size. */
  maxSplitBytes: number;
  /** The memory of a map task, if it is known. */
  taskBytes?: number;
}

/** Everything that a job's next step depends on. */
export interface JobState {
  plan: Plan;
  shape: JobShape;
  /** The committed result of each task, by id. */
  results: ReadonlyMap<string, TaskResult>;
}

export interface Done<T extends Task = Task> {
  task: T;
  result: TaskResult;
}

export interface FinishedStage {
  output: StageOutput;
  /** The tasks whose results count. */
  maps: Done[];
  reduces: Done[];
  notes: string[];
}

/** Ends a job whose input is bad. */
export class FaultFound {
  constructor(readonly fault: RowFault) {}
}

/** One pass over a job's state. Stages ask it for results, and it notes which of them are missing. */
export class Ledger {
  readonly missing: Task[] = [];
  /** The stages that are finished so far. */
  readonly stages: (FinishedStage | undefined)[] = [];

  constructor(readonly state: JobState) {}

  find<T extends Task>(task: T): Done<T> | undefined {
    const result = this.state.results.get(task.id);
    if (!result) this.missing.push(task);
    return result && { task, result };
  }

  /** The results of all the tasks, or undefined if any is still to come. */
  findAll<T extends Task>(tasks: readonly T[]): Done<T>[] | undefined {
    const found = tasks.map((task) => this.find(task)).filter((done) => done !== undefined);
    if (found.length < tasks.length) return undefined;
    const fault = found.find(({ result }) => result.fault)?.result.fault;
    if (fault) throw new FaultFound(fault);
    return found;
  }

  outputOf(stage: number): StageOutput {
    return (this.stages[stage] as FinishedStage).output;
  }
}
