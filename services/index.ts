/** The library. docs/library.md describes it. */
export { InputError, ShardrankError } from "../shared/model/errors.js";
export type { Input, JobOptions, Row, TopOptions, Value } from "../shared/model/options.js";
export type { JobReport, Progress, StageReport } from "../shared/model/report.js";
export type { Column, DataType } from "../shared/model/types.js";
export * from "./client/connect.js";
export type { Job, JobResult } from "./library/job.js";
export * from "./library/similar.js";
export * from "./library/sql.js";
export { top } from "./library/top.js";
