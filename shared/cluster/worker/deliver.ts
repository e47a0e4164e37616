import { outputFormatOf } from "../../formats/output/writers.js";
import type { BlockReader } from "../../model/run.js";
import { outputWithinRoots } from "../../runtime/data-roots.js";
import { writeReport } from "../../runtime/write-report.js";
import { writeResult } from "../../runtime/write-result.js";
import type { DeliveryAssignment } from "../protocol.js";

/** Writes a detached job's output and report. Each appears whole or not at all, so a second attempt does no harm. */
export async function deliver(
  { result, jobReport, output, format: stated, report, overwrite }: DeliveryAssignment,
  { blocks, roots, signal }: { blocks: BlockReader; roots: readonly string[]; signal: AbortSignal },
): Promise<void> {
  if (output) {
    const options = {
      output: outputWithinRoots(output, roots),
      format: outputFormatOf(output, stated),
      signal,
      overwrite,
    };
    await writeResult({ ...result, blocks }, options);
  }
  if (report) await writeReport(outputWithinRoots(report, roots), jobReport);
}
