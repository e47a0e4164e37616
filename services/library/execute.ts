import { outputFormatOf } from "../../shared/formats/output/writers.js";
import type { JobOptions } from "../../shared/model/options.js";
import { badOption } from "../../shared/model/quantities.js";
import type { Outcome } from "../../shared/model/runner.js";
import { storage } from "../../shared/runtime/storage/storage.js";
import { writeReport } from "../../shared/runtime/write-report.js";
import { writeResult } from "../../shared/runtime/write-result.js";
import { type Command, Session } from "./session.js";

/** What a request comes to: a result, valid until the next is asked for, or the id of a detached job. */
export type Delivery = { outcome: Outcome; isWritten: boolean } | { id: string };

/** Finds a mistake in where the result is to go before the job runs, instead of after. */
async function checkDestinations({ output, format, report, detach }: JobOptions): Promise<void> {
  outputFormatOf(output, format);
  if (output === "") throw badOption("-o", output, "a path");
  if (report !== undefined && /^-?$|\/$/.test(report)) throw badOption("--report", report, "a file");
  // A worker writes the files of a detached job.
  if (detach) return;
  for (const path of [output, report]) if (path && path !== "-") await storage.checkWritable(path);
}

/** Runs a command's plans, and writes `output` and `report`. The command line and the library both come through here. */
export async function* execute(command: Command, given: JobOptions): AsyncIterable<Delivery> {
  await checkDestinations(given);
  const session = new Session(given);
  const { options } = session;
  const output = options.output === "-" ? undefined : options.output;
  let last: Outcome | undefined;
  try {
    for await (const plan of command(session)) {
      if (options.detach) {
        yield { id: await (await import("../client/run.js")).detachOnCluster(plan, options) };
        continue;
      }
      // In a script, `output` takes the last result, and the ones before it go where they would without it.
      if (last && output) yield { outcome: last, isWritten: false };
      await last?.release();
      last = await session.run(plan);
      if (!output) yield { outcome: last, isWritten: false };
    }
    if (last && output) await writeResult(last, { ...options, output }, storage);
    if (last && options.report) await writeReport(options.report, last.report);
    if (last && output) yield { outcome: last, isWritten: true };
  } finally {
    await last?.release();
    session.close();
  }
}

/** The plans of a command as text, without running them. */
export async function explain(command: Command, options: JobOptions): Promise<string> {
  const { explainPlan } = await import("../../shared/planner/explain.js");
  const session = new Session(options);
  session.explained = [];
  try {
    for await (const plan of command(session)) session.explained.push(plan);
    return session.explained.map(explainPlan).join("\n");
  } finally {
    session.close();
  }
}
