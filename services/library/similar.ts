import type { Input, Row } from "../../shared/model/options.js";
import type { SimilarOptions } from "../../shared/model/similar.js";
import { SIMILAR_OPTIONS } from "./check-options.js";
import { Job } from "./job.js";
import { similarCommand } from "./similar-command.js";

export type { Metric, SimilarOptions } from "../../shared/model/similar.js";

const isInput = (value: Input | SimilarOptions): value is Input =>
  typeof value === "string" || Symbol.iterator in value || Symbol.asyncIterator in value;

/** The `k` nearest other rows of each row. */
export function similar<R = Row>(rows: Input, options?: SimilarOptions): Job<R>;
/** The `k` nearest items of each query. */
export function similar<R = Row>(queries: Input, items: Input | undefined, options?: SimilarOptions): Job<R>;
export function similar<R = Row>(queries: Input, second?: Input | SimilarOptions, third?: SimilarOptions): Job<R> {
  const hasItems = second === undefined || isInput(second);
  const options = (hasItems ? third : second) ?? {};
  return new Job(similarCommand(queries, hasItems ? second : undefined, options), options, SIMILAR_OPTIONS);
}
