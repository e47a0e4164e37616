/** `nextStep`, with what a cluster adds to it: failures, lost runs and streamed input. Pure, like `nextStep`. */
import { sum } from "../../model/collections.js";
import type { ErrorData, RowFault } from "../../model/errors.js";
import type { Run } from "../../model/run.js";
import type { Task } from "../../model/task.js";
import type { FinishedStage, JobState } from "../../tasks/job/ledger.js";
import { nextStep } from "../../tasks/job/next-step.js";
import type { Entry, InputRequest, JobSpec, TaskAssignment } from "../protocol.js";
import { parsePartId } from "./feed.js";
import type { History } from "./history.js";
import { chunkBytesOf, isFed, streamedInputs, windowBytesOf } from "./streaming.js";

/** Losses that keep coming are not found one at a time: from here on, each starts the job again. */
const MAX_NARROW_RESETS = 3;
const MAX_GENERATIONS = 8;

export interface Work {
  state: JobState;
  stages: (FinishedStage | undefined)[];
  /** As `nextStep` names them. */
  tasks: Task[];
  /** What workers can do now. */
  assignments: TaskAssignment[];
  /** What the client should send next. */
  input?: InputRequest;
  /** Whether the workers have kept up with what it sent. */
  hasRoom: boolean;
  needsClient: boolean;
}

export type Decision =
  | { work: Work }
  | { finish: FinishedStage[] }
  | { fail: ErrorData }
  | { fault: RowFault }
  | { reset: { entries: Entry[]; runs: Run[] } };

const stageOfId = (id: string): number => Number.parseInt(id.slice(1), 10);

const runsOf = (entry: Entry): Run[] =>
  entry.type === "result" ? entry.result.runs : entry.type === "chunk" ? entry.batches.flat() : [];

/** The task of `nextStep` that an entry is, or is a piece of. */
const taskOf = (entry: Entry): string =>
  entry.type === "chunk" ? entry.task : (parsePartId(entry.id)?.[0] ?? entry.id);

/**
 * The entries that stay after a block is lost. In a stage under way, its map task runs again, or all of them if their
 * runs were folded together. A finished stage was made from runs that have since been freed, so the job starts over.
 */
function survivors(history: History, lost: string, stages: Work["stages"]): Entry[] {
  const entries = history.entries.filter(({ type }) => type === "result" || type === "chunk");
  const maker = entries.find((entry) => runsOf(entry).some((run) => lost.startsWith(`${run.name}/`)));
  if (!maker || history.generation >= MAX_NARROW_RESETS) return [];
  const stage = stageOfId(maker.id);
  if (stages[stage]) return [];
  const isFolded = entries.some((entry) => entry.type === "chunk" && entry.pool?.stage === stage);
  // A map task that runs again may choose another order for an untyped column, so the stage's reducers run again too.
  const isRedone = (entry: Entry): boolean => isFolded || taskOf(entry) === taskOf(maker) || /-reduce\d/.test(entry.id);
  return entries.filter((entry) => stageOfId(entry.id) !== stage || !isRedone(entry));
}

function workOf(spec: JobSpec, history: History, state: JobState, tasks: Task[], stages: Work["stages"]): Work {
  const { folds, generation } = history;
  const assignments: TaskAssignment[] = [];
  let input: InputRequest | undefined;
  for (const task of tasks) {
    if (!isFed(task, spec)) {
      assignments.push({ id: task.id, task });
      continue;
    }
    const feed = history.feeds.get(task.id);
    assignments.push(...(feed?.assignments(task) ?? []));
    if (input || feed?.wantsRows === false) continue;
    const inputs = streamedInputs(spec, task);
    input = { generation, task, inputs, next: feed?.chunks ?? 0, chunkBytes: chunkBytesOf(spec) };
  }
  const waitingBytes = sum(assignments, ({ consumes = [] }) => sum(consumes, (run) => run.bytes));
  const reducing = new Set(tasks.filter((task) => task.kind === "reduce").map((task) => task.stage));
  return {
    state,
    stages,
    tasks,
    assignments: [...folds, ...assignments],
    input,
    hasRoom: folds.length === 0 && waitingBytes < windowBytesOf(spec),
    needsClient: spec.plan.stages.some(
      (_, stage) => !stages[stage] && !reducing.has(stage) && streamedInputs(spec, { stage }).length > 0,
    ),
  };
}

export function decide(spec: JobSpec, history: History): Decision {
  if (history.failure) return { fail: history.failure };
  const state = { plan: spec.plan, shape: spec.shape, results: history.results };
  const step = nextStep(state);
  if ("fail" in step) return { fault: step.fail };
  if (history.lost === undefined) {
    return "finish" in step ? step : { work: workOf(spec, history, state, step.run, step.stages) };
  }
  if (history.generation >= MAX_GENERATIONS) {
    const message = `Runs keep getting lost or damaged, most recently ${history.lost}`;
    const hint =
      "Check that every service sees the same storage at --spill, and that nothing else deletes keys in Redis.";
    return { fail: { code: "LOST_RUN", message, hint, isInput: false } };
  }
  const entries = survivors(history, history.lost, "finish" in step ? step.finish : step.stages);
  return { reset: { entries, runs: entries.flatMap(runsOf) } };
}
