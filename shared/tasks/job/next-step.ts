import type { RowFault } from "../../model/errors.js";
import type { Stage } from "../../model/plan.js";
import type { Task } from "../../model/task.js";
import { FaultFound, type FinishedStage, type JobState, Ledger } from "./ledger.js";
import { mapPhase, sideStages } from "./map-phase.js";
import { reducePhase } from "./reduce-phase.js";
import { tilePhase } from "./tile-phase.js";

export type NextStep =
  /** Every task that can run now and has no result yet. `stages` holds those that are finished. */
  { run: Task[]; stages: (FinishedStage | undefined)[] } | { finish: FinishedStage[] } | { fail: RowFault };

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
  const ledger = new Ledger(state);
  try {
    for (const [index, stage] of state.plan.stages.entries()) {
      if (!parentsOf(stage).every((parent) => ledger.stages[parent])) continue;
      const mapped = stage.operator.kind === "similar" ? tilePhase(index, ledger) : mapPhase(index, ledger);
      ledger.stages[index] = mapped && reducePhase(index, mapped, ledger);
    }
  } catch (error) {
    if (error instanceof FaultFound) return { fail: error.fault };
    throw error;
  }
  return ledger.missing.length > 0
    ? { run: ledger.missing, stages: ledger.stages }
    : { finish: ledger.stages as FinishedStage[] };
}
