import { Arena } from "../../../kernels/arena.js";
import type { Selection } from "../../batch/vector.js";
import { relaxedSimd, simd } from "../kernels.js";
import { type Breathe, type Pool, type Searcher, slice } from "../searcher.js";
import { MAX_PLAIN_TREE_LENGTH, Screen } from "./screen.js";
import type { Space } from "./sketcher.js";
import { findAxes, findMean } from "./space.js";

/** With fewer, finding axes costs more than it saves. */
const MIN_QUERIES_FOR_AXES = 256;
const MIN_ITEMS_FOR_AXES = 2048;

const TRIAL_QUERIES = 16;
/** A screen that lets more than this share of the pairs through is slower than a wide one of whole vectors. */
const MAX_PASSED_SHARE = 1 / 12;

/**
 * The dense search, for metrics that follow from a dot product. It tries the cheapest screen that suits the data on a
 * few queries, and moves on to a finer one if that lets too many pairs through.
 */
export class DenseSearcher implements Searcher {
  private readonly arena = new Arena();
  /** From the cheapest to the finest. */
  private readonly spaces: Space[];
  private screen: Screen | undefined;

  constructor(
    private readonly pool: Pool,
    expectedQueries: number,
  ) {
    const mean = findMean(pool, this.arena);
    this.spaces = [{ mean }];
    if (pool.length <= MAX_PLAIN_TREE_LENGTH) return;
    const isLarge = expectedQueries >= MIN_QUERIES_FOR_AXES && pool.items.count >= MIN_ITEMS_FOR_AXES;
    const axes = isLarge ? findAxes(pool, mean, this.arena) : undefined;
    this.spaces.unshift(...(axes ? [{ mean, axes }] : []), { mean, isNarrow: true });
  }

  async run(queries: Selection, breathe: Breathe): Promise<void> {
    const { search, items, limit } = this.pool;
    let done = 0;
    while (!this.screen) {
      const space = this.spaces.shift() as Space;
      if (space.isNarrow && !relaxedSimd()) continue;
      const screen = new Screen(this.pool, space);
      this.screen = screen;
      await screen.build(breathe);
      if (this.spaces.length === 0 || queries.count < MIN_QUERIES_FOR_AXES) break;
      const before = simd.pairsSifted(search);
      await screen.run(slice(queries, done, TRIAL_QUERIES), breathe);
      done += TRIAL_QUERIES;
      // Even a perfect screen passes each item that is among the best when it is met.
      const unavoidable = 2 * limit * (1 + Math.log(items.count / limit));
      if ((simd.pairsSifted(search) - before) / TRIAL_QUERIES < unavoidable + MAX_PASSED_SHARE * items.count) break;
      screen.dispose();
      this.screen = undefined;
    }
    await this.screen.run(slice(queries, done), breathe);
  }

  dispose(): void {
    this.screen?.dispose();
    this.arena.dispose();
  }
}
