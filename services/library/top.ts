import { InputError } from "../../shared/model/errors.js";
import type { Input, Row, TopOptions } from "../../shared/model/options.js";
import { preloadParser } from "../../shared/planner/expression/parser.js";
import { planEmptyTop, planTop } from "../../shared/planner/top.js";
import { TOP_OPTIONS } from "./check-options.js";
import { Job } from "./job.js";
import type { Command } from "./session.js";

export const topCommand = (input: Input, options: TopOptions): Command =>
  async function* (session) {
    if (options.where !== undefined) preloadParser();
    yield session.plan(async (open) => {
      try {
        return await planTop(await open(input), options);
      } catch (error) {
        if (error instanceof InputError && error.code === "NO_ROWS") return planEmptyTop(options);
        throw error;
      }
    });
  };

/** The best `k` rows of each group. */
export function top<R = Row>(input: Input, options: TopOptions): Job<R> {
  return new Job(topCommand(input, options), options, TOP_OPTIONS);
}
