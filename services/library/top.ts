import type { Input, TopOptions } from "../../shared/model/options.js";
import { planTop } from "../../shared/planner/top.js";
import type { Command } from "./session.js";

export const topCommand = (input: Input, options: TopOptions): Command =>
  async function* (session) {
    yield planTop(await session.table(input), options);
  };
