import type { Arena } from "../../../kernels/arena.js";
import type { Pointer } from "../../../kernels/heap.js";
import type { Selection } from "../../batch/vector.js";
import type { Groups } from "../group-by.js";
import { simd } from "../kernels.js";
import type { Breathe } from "../searcher.js";

const FAN_OUT = 8;
const BOX_BYTES = simd.boxBytes();

/** Boxes at even steps in the heap. */
export interface Boxes {
  start: Pointer;
  stride: number;
  count: number;
}

/** Searches a leaf for the listed sketches of queries. */
type Visit = (leaf: Pointer, sketches: Selection) => void;

/** The leaves of a k-d tree, under levels of boxes that each hold FAN_OUT of the level below, up to one around all. */
export class BoxTree {
  private readonly levels: Boxes[];

  constructor(
    private readonly search: Pointer,
    leaves: Boxes,
    arena: Arena,
  ) {
    let below = leaves;
    this.levels = [below];
    while (below.count > 1) {
      const count = Math.ceil(below.count / FAN_OUT);
      const start = arena.take(count * BOX_BYTES);
      simd.encloseBoxes(below.start, below.stride, below.count, FAN_OUT, start);
      below = { start, stride: BOX_BYTES, count };
      this.levels.push(below);
    }
  }

  /**
   * A query meets its own leaf first, then the rest of each larger box around it. Near leaves raise its floor early, and
   * most far boxes then rule their leaves out. Queries go together, so that they share the cost of fetching a leaf.
   */
  async visitNear({ members, starts }: Groups, scratch: Arena, visit: Visit, breathe: Breathe): Promise<void> {
    const { levels, search } = this;
    const leafCount = levels[0].count;
    const lists = levels.map(() => scratch.take(4 * (starts[leafCount] + 1)));
    const queriesFrom = (level: number, box: number): Pointer =>
      members + 4 * starts[Math.min(box * FAN_OUT ** level, leafCount)];
    const keepNear = (level: number, box: number, from: Pointer, end: Pointer, kept = 0): number => {
      const { start, stride } = levels[level];
      if (from === end) return kept;
      return kept + simd.nearQueries(search, start + box * stride, from, (end - from) / 4, lists[level] + 4 * kept);
    };
    const childrenEnd = (level: number, box: number): number => Math.min(FAN_OUT * (box + 1), levels[level - 1].count);

    /** Searches a box for the first `count` of its level's list. Like `searchOwn`, it yields where it can pause. */
    function* descend(level: number, box: number, count: number): Generator<void> {
      const rows = lists[level];
      if (level === 0) return visit(levels[0].start + box * levels[0].stride, { rows, count });
      for (let child = FAN_OUT * box; child < childrenEnd(level, box); child++) {
        const near = keepNear(level - 1, child, rows, rows + 4 * count);
        if (near > 0) yield* descend(level - 1, child, near);
      }
      yield;
    }

    /** Searches a box for the queries whose leaf is in it. */
    function* searchOwn(level: number, box: number): Generator<void> {
      const [first, end] = [queriesFrom(level, box), queriesFrom(level, box + 1)];
      if (first === end) return;
      if (level === 0) return yield* descend(0, box, keepNear(0, box, first, end));
      for (let child = FAN_OUT * box; child < childrenEnd(level, box); child++) yield* searchOwn(level - 1, child);
      for (let child = FAN_OUT * box; child < childrenEnd(level, box); child++) {
        const before = keepNear(level - 1, child, first, queriesFrom(level - 1, child));
        const near = keepNear(level - 1, child, queriesFrom(level - 1, child + 1), end, before);
        if (near > 0) yield* descend(level - 1, child, near);
      }
      yield;
    }

    for (const _ of searchOwn(levels.length - 1, 0)) await breathe();
  }
}
