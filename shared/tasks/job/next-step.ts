import type { RowFault } from "../../model/errors.js";
import type { Stage } from "../../model/plan.js";
import type { Task } from "../../model/task.js";
import { fitsInTask, lookupFor, withLookups } from "../broadcast.js";
import { checkNotEmpty } from "./empty.js";
import { FaultFound, type FinishedStage, type JobState, Ledger } from "./ledger.js";
import { mapPhase, sideStages } from "./map-phase.js";
import { reducePhase } from "./reduce-phase.js";
import { tilePhase } from "./tile-phase.js";

export type NextStep =
  /** Every task that can run now and has no result yet. `stages` holds those that are finished. */
  { run: Task[]; stages: (FinishedStage | undefined)[] } | { finish: FinishedStage[] } | { fail: RowFault };

const BYPASSED: FinishedStage = {
  output: { runs: [], partitions: 1, isOrdered: true },
  maps: [],
  reduces: [],
  notes: ["The right side was broadcast"],
};

/** The stages whose output a stage reads. */
export const parentsOf = (stage: Stage): number[] => [
  ...stage.inputs.flatMap(({ source }) => ("stage" in source ? [source.stage] : [])),
  ...sideStages(stage),
];

/**
 * What a job needs next, from its committed results alone. It is pure and deterministic, so a runner may call it at any
 * time, from any process, as often as it likes. Removing a result makes it ask for that task again.
 */
export function nextStep(state: JobState): NextStep {
  const { plan, shape } = state;
  const stages = [...plan.stages];
  const ledger = new Ledger({ ...state, plan: { ...plan, stages } });
  const isBroadcast = (side: number): boolean =>
    ledger.stages[side] !== undefined && fitsInTask(ledger.outputOf(side).runs, plan, shape.taskBytes);
  const bypassed: number[] = [];
  try {
    for (const index of stages.keys()) {
      const stage = withLookups(plan.stages, index, isBroadcast);
      const lookup = lookupFor(stage);
      stages[index] = stage;
      if (lookup && isBroadcast(lookup.stage)) {
        bypassed.unshift(index);
        continue;
      }
      if (!parentsOf(stage).every((parent) => ledger.stages[parent])) continue;
      const mapped = stage.operator.kind === "similar" ? tilePhase(index, ledger) : mapPhase(index, ledger);
      ledger.stages[index] = mapped && reducePhase(index, mapped, ledger);
    }
  } catch (error) {
    if (error instanceof FaultFound) return { fail: error.fault };
    throw error;
  }
  // Until its readers have finished, a join that they bypass stays unfinished, so that runners keep both its sides.
  for (const join of bypassed) {
    const isRead = plan.stages.some((stage, index) => !ledger.stages[index] && parentsOf(stage).includes(join));
    if (!isRead) ledger.stages[join] = BYPASSED;
  }
  if (ledger.missing.length === 0) checkNotEmpty(plan, ledger.stages as FinishedStage[]);
  return ledger.missing.length > 0
    ? { run: ledger.missing, stages: ledger.stages }
    : { finish: ledger.stages as FinishedStage[] };
}
