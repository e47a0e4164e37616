/** The library. docs/library.md describes it. */
import type { Input, Row, TopOptions } from "../shared/model/options.js";
import { Job } from "./library/job.js";
import { topCommand } from "./library/top.js";

export { InputError, ShardrankError } from "../shared/model/errors.js";
export type { Input, JobOptions, Row, TopOptions, Value } from "../shared/model/options.js";
export type { JobReport, Progress, StageReport } from "../shared/model/report.js";
export type { Column, DataType } from "../shared/model/types.js";
export type { Job, JobResult } from "./library/job.js";

/** The best `k` rows of each group. */
export function top<R = Row>(input: Input, options: TopOptions): Job<R> {
  return new Job(topCommand(input, options), options);
}
