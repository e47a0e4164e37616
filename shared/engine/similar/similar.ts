import type { SearchSpec, SimilarSpec } from "../../model/similar.js";
import type { Operator } from "../operator.js";
import { rank } from "../rank/rank.js";

/** Each half is loaded when a task needs it, so that reducers load no similarity kernels. */
export const similar: Operator<SimilarSpec> = {
  async partial(spec, context) {
    if (spec.phase === "prepare") return (await import("./prepare.js")).startPreparing(spec, context);
    const search = new (await import("./search.js")).TileSearch(spec, context);
    // A tile has no pieces to consume: it reads its two sides itself, as often as its memory requires.
    return { consume() {}, finish: () => search.run() };
  },

  async final(spec, context) {
    const { limit } = spec as SearchSpec;
    await rank.final?.(
      { kind: "rank", group: [], order: [], values: [], ties: "row_number", limit, numbered: true },
      context,
    );
  },
};
