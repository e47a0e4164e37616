import type { Input } from "../../shared/model/options.js";
import type { SimilarOptions } from "../../shared/model/similar.js";
import type { Command } from "./session.js";

export const similarCommand = (queries: Input, items: Input | undefined, options: SimilarOptions): Command =>
  async function* (session) {
    const { planSimilar } = await import("../../shared/planner/similar.js");
    const { exclude, header, columns, encoding } = options;
    // Options that describe the vectors' columns cannot describe the pairs too. Only the lack of a header carries over.
    const pairOptions = { header: columns === undefined ? header : false, encoding };
    yield session.plan(async (open) => {
      const tables = {
        queries: await open(queries),
        items: items === undefined ? undefined : await open(items),
        exclusions: exclude === undefined ? undefined : await open(exclude, pairOptions),
      };
      return planSimilar(tables, options);
    });
  };
