import { Arena } from "../../../kernels/arena.js";
import type { Pointer } from "../../../kernels/heap.js";
import { LEAF_ITEMS } from "../../../kernels/similar/layout.js";
import type { Selection } from "../../batch/vector.js";
import { type Groups, groupBy } from "../group-by.js";
import { intsAt, relaxedSimd, roundUp, simd } from "../kernels.js";
import { type Breathe, type Pool, slice } from "../searcher.js";
import { takeSketches } from "./codes.js";
import { Sketcher, type Space } from "./sketcher.js";

/** Whose products with a leaf stay in the first-level cache until they are sifted. */
const QUERIES_PER_PRODUCT = 32;
const SKETCHES_PER_BREATH = 1024;
const LEAVES_PER_BREATH = 8;
const PANEL_OFFSET = simd.panelOffset();
/** Up to this length, a vector's own components make a tree that prunes. */
export const MAX_PLAIN_TREE_LENGTH = 32;

/**
 * A query meets its own leaf first, then the rest of the subtree of each of these sizes around it. Near leaves raise
 * its floor early, and the boxes of most far ones then rule them out.
 */
const SUBTREE_LEAVES = [1, 8, 64, 1 << 29];

/** Items as leaves of sketches. A pair is scored exactly only if neither its leaf's box nor its own bound rules it out. */
export class Screen {
  private readonly arena = new Arena();
  private readonly scratch = new Arena();
  private readonly sketcher: Sketcher;
  private readonly isNarrow: boolean;
  private readonly leafCount: number;
  private readonly leafBytes: number;
  private readonly leaves: Pointer;
  private readonly products: Pointer;
  /** The nodes of the k-d tree, or 0 if the leaves are just in the items' order. */
  private readonly cuts: Pointer;

  constructor(
    private readonly pool: Pool,
    space: Space,
  ) {
    const { arena } = this;
    this.sketcher = new Sketcher(pool, space, arena);
    this.isNarrow = space.isNarrow ?? false;
    this.leafCount = Math.ceil(pool.items.count / LEAF_ITEMS);
    this.leafBytes = roundUp(simd.leafBytes(this.sketcher.length, this.isNarrow), 64);
    this.leaves = roundUp(arena.take(this.leafCount * this.leafBytes + 64), 64);
    this.products = roundUp(arena.take(4 * QUERIES_PER_PRODUCT * LEAF_ITEMS + 64), 64);
    this.cuts = space.axes || pool.length <= MAX_PLAIN_TREE_LENGTH ? arena.take(8 * this.leafCount) : 0;
  }

  async build(breathe: Breathe): Promise<void> {
    const { sketcher, leafCount, cuts } = this;
    const { items } = this.pool;
    const sketches = cuts
      ? await this.sketchAll(items, false, breathe)
      : takeSketches(LEAF_ITEMS, sketcher.length, this.scratch);
    for (let size = 2 ** Math.floor(Math.log2(leafCount)); cuts && size >= 1; size /= 2) {
      for (let node = size; node < leafCount; node += 2 * size) simd.divide(sketches.rows, items.count, node, cuts);
      await breathe();
    }
    await this.eachLeaf((leaf) => {
      const own = slice(items, leaf * LEAF_ITEMS, LEAF_ITEMS);
      if (!cuts) sketcher.sketch(own, false, sketches);
      const list = sketches.rows + (cuts ? 4 * leaf * LEAF_ITEMS : 0);
      simd.packLeaf(list, own.count, sketcher.length, this.isNarrow, this.leaves + leaf * this.leafBytes);
    }, breathe);
  }

  async run(queries: Selection, breathe: Breathe): Promise<void> {
    const sketches = await this.sketchAll(queries, true, breathe);
    if (this.cuts) await this.searchTree(sketches, breathe);
    else
      await this.eachLeaf(
        (leaf) => this.searchLeaf(this.leaves + leaf * this.leafBytes, sketches.rows, sketches.count),
        breathe,
      );
  }

  dispose(): void {
    this.arena.dispose();
    this.scratch.dispose();
  }

  private async sketchAll(owners: Selection, areQueries: boolean, breathe: Breathe): Promise<Selection> {
    this.scratch.reset();
    const sketches = takeSketches(owners.count, this.sketcher.length, this.scratch);
    for (let first = 0; first < owners.count; first += SKETCHES_PER_BREATH) {
      this.sketcher.sketch(slice(owners, first, SKETCHES_PER_BREATH), areQueries, slice(sketches, first));
      await breathe();
    }
    return sketches;
  }

  /** Goes leaf by leaf, so that a leaf's codes and vectors stay in the cache for all the queries that need them. */
  private async searchTree(sketches: Selection, breathe: Breathe): Promise<void> {
    const { leafCount, scratch } = this;
    const homes = intsAt(sketches.rows, sketches.count).map((sketch) => simd.homeOf(sketch, this.cuts, leafCount));
    const byHome = groupBy(sketches, homes, leafCount, scratch);
    const near = scratch.take(4 * (sketches.count + 1));
    for (let round = 0; round < SUBTREE_LEAVES.length; round++) {
      await this.eachLeaf((leaf) => this.searchAround(leaf, round, byHome, near), breathe);
    }
  }

  /** Searches a leaf for the queries whose home is in its subtree of this round, but was not in that of the round before. */
  private searchAround(leaf: number, round: number, { members, starts }: Groups, near: Pointer): void {
    const address = this.leaves + leaf * this.leafBytes;
    const size = SUBTREE_LEAVES[round];
    const first = starts[leaf & -size];
    const end = starts[Math.min(this.leafCount, (leaf & -size) + size)];
    const inner = round > 0 ? SUBTREE_LEAVES[round - 1] : 0;
    const innerFirst = inner ? starts[leaf & -inner] : end;
    const innerEnd = inner ? starts[Math.min(this.leafCount, (leaf & -inner) + inner)] : end;
    const before = simd.nearQueries(address, members + 4 * first, innerFirst - first, near);
    const after = simd.nearQueries(address, members + 4 * innerEnd, end - innerEnd, near + 4 * before);
    this.searchLeaf(address, near, before + after);
  }

  private async eachLeaf(visit: (leaf: number) => void, breathe: Breathe): Promise<void> {
    for (let leaf = 0; leaf < this.leafCount; leaf++) {
      visit(leaf);
      if (leaf % LEAVES_PER_BREATH === 0) await breathe();
    }
  }

  private searchLeaf(leaf: Pointer, sketches: Pointer, count: number): void {
    const { products } = this;
    const { length } = this.sketcher;
    const panel = leaf + PANEL_OFFSET;
    const relaxed = this.isNarrow ? relaxedSimd() : undefined;
    for (let first = 0; first < count; first += QUERIES_PER_PRODUCT) {
      const list = sketches + 4 * first;
      const some = Math.min(QUERIES_PER_PRODUCT, count - first);
      if (relaxed) relaxed.multiplyNarrow(list, some, panel, length, products);
      else simd.multiply(list, some, panel, LEAF_ITEMS, length, products);
      simd.sift(this.pool.search, leaf, list, some, products);
    }
  }
}
