import { RowError } from "../engine/batch/rejects.js";
import type { TaskContext } from "../engine/operator.js";
import { BoundarySampler } from "../engine/rank/boundaries.js";
import { compileSteps, feed } from "../engine/steps.js";
import type { RankSpec, Stage } from "../model/plan.js";
import type { FileSource } from "../model/table.js";
import type { SampleTask } from "../model/task.js";
import { readPiece } from "./source.js";

/** Reads the first batch of each probe. Bad input is passed over, since the map tasks will find it. */
export async function runSample(stage: Stage, context: TaskContext<SampleTask>, files: FileSource): Promise<void> {
  const sampler = new BoundarySampler(stage.operator as RankSpec, context);
  const steps = await Promise.all(stage.inputs.map((input) => compileSteps(input.steps, context)));
  for (const { input, piece, weight } of context.task.probes) {
    try {
      for await (const read of readPiece({ stage, input, piece, files, cursor: { bytesRead: 0 } }, context)) {
        await feed(steps[input](read), (batch) => sampler.add(batch, weight / read.rows), context);
        break;
      }
    } catch (error) {
      if (!(error instanceof RowError)) throw error;
    }
    await context.breathe();
  }
  context.findings.boundaries = sampler.boundaries(context.task.partitions);
}
