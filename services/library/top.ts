import type { Input, Row, TopOptions } from "../../shared/model/options.js";
import { preloadParser } from "../../shared/planner/expression/parser.js";
import { planTop } from "../../shared/planner/top.js";
import { Job } from "./job.js";
import type { Command } from "./session.js";

export const topCommand = (input: Input, options: TopOptions): Command =>
  async function* (session) {
    if (options.where !== undefined) preloadParser();
    yield session.plan(async (open) => planTop(await open(input), options));
  };

/** The best `k` rows of each group. */
export function top<R = Row>(input: Input, options: TopOptions): Job<R> {
  return new Job(topCommand(input, options), options);
}
