import { Arena, Scope } from "../../kernels/arena.js";
import type { Pointer } from "../../kernels/heap.js";
import { MetricCode, Part } from "../../kernels/similar/layout.js";
import { arePoints, isText, METRICS, type SearchSpec } from "../../model/similar.js";
import type { MapTask } from "../../model/task.js";
import type { Selection, Spans } from "../batch/vector.js";
import { GroupTable } from "../keys/group-table.js";
import type { TaskContext } from "../operator.js";
import { CoarseSearcher } from "./dense/coarse.js";
import { DenseSearcher } from "./dense/searcher.js";
import { type Groups, groupBy, membersOf } from "./group-by.js";
import { InvertedIndex } from "./inverted-index.js";
import { intsAt, simd, takeCleared } from "./kernels.js";
import type { RowSet } from "./row-set.js";
import { type Breathe, directionOf, type Pool, type Searcher, scan, startSearch } from "./searcher.js";
import { Vocabulary } from "./vocabulary.js";

/** With fewer of either, scoring every pair is quicker than preparing not to. */
const MIN_SCREENED_QUERIES = 8;
const MIN_SCREENED_ITEMS = 128;
/** A block's searcher is kept for later queries if it has this share of the items, which bounds how many are kept. */
const KEPT_SHARE = 1 / 16;

/** Items that fit in memory together, with all that is worked out from them once and used for every query. */
export class ItemTile {
  /** The address of the kernels' Search. */
  readonly search: Pointer;
  readonly limit: number;
  readonly vocabulary: Vocabulary | undefined;
  private readonly scope = new Scope();
  private readonly metric: MetricCode;
  private readonly blockKeys = this.scope.own(new GroupTable());
  private readonly searchers = new Map<number, Searcher>();
  private blocks: Groups = { members: 0, starts: new Int32Array(3) };
  private ids: GroupTable | undefined;

  /** Takes the rows over. `length` is a dense vector's padded length, or 0. */
  constructor(
    readonly rows: RowSet,
    private readonly spec: SearchSpec,
    private readonly length: number,
  ) {
    const { measure, form } = spec;
    this.scope.own(rows);
    this.metric = METRICS.indexOf(measure.metric);
    this.limit = Math.min(spec.limit, rows.count);
    this.search = startSearch(spec, this.limit, length, rows.start, rows.arena);
    if (form !== "dense") this.vocabulary = this.scope.own(new Vocabulary(this.search, isText(form)));
  }

  async prepare(context: TaskContext<MapTask>): Promise<void> {
    const { rows } = this;
    await this.vocabulary?.readItems(rows, context);
    rows.sortByPosition();
    const scratch = context.scope.own(new Arena());
    const slots = 2 ** Math.ceil(Math.log2(2 * rows.count));
    const firsts = scratch.take(4 * rows.count);
    const count = simd.chainTwins(rows.start, rows.count, takeCleared(scratch, 4 * slots), slots - 1, firsts);
    this.blocks = this.byBlock(rows, { rows: firsts, count }, true, rows.arena, scratch);
    scratch.dispose();
  }

  /** The tame and then the wild queries of each of the items' blocks. Those of other blocks have nothing to find here. */
  groupQueries(queries: RowSet, arena: Arena): Groups {
    return this.byBlock(queries, queries.everyRow(arena), false, arena, arena);
  }

  /** Numbers the items' ids, on first use. */
  idTable(scratch: Arena, asKeys: (ids: Spans, rows: number) => Spans): GroupTable {
    if (this.ids) return this.ids;
    const { rows } = this;
    this.ids = this.scope.own(new GroupTable());
    const ids = this.ids.find(
      asKeys(rows.parts(Part.Id, rows.everyRow(scratch), scratch), rows.count),
      rows.count,
      scratch,
    );
    simd.setIds(rows.start, ids, rows.count);
    return this.ids;
  }

  /** Finds the best items for queries of one of those groups. `expected` counts all the queries that will come. */
  async searchGroup(group: number, queries: Selection, expected: number, breathe: Breathe): Promise<void> {
    const { search, length, metric, limit } = this;
    const block = group >> 1;
    const [tame, wild] = [2 * block, 2 * block + 1].map(
      (own): Pool => ({ search, items: membersOf(this.blocks, own), length, metric, limit }),
    );
    const searcher = group % 2 ? undefined : (this.searchers.get(block) ?? this.searcherFor(tame, expected));
    if (searcher) this.searchers.set(block, searcher);
    await (searcher?.run(queries, breathe) ?? scan(tame, queries, breathe));
    await scan(wild, queries, breathe);
    if (!searcher || tame.items.count >= KEPT_SHARE * this.rows.count || !this.spec.isBlocked) return;
    this.searchers.delete(block);
    searcher.dispose();
  }

  dispose(): void {
    for (const searcher of this.searchers.values()) searcher.dispose();
    this.searchers.clear();
    this.scope.dispose();
  }

  private byBlock(set: RowSet, pick: Selection, insert: boolean, arena: Arena, scratch: Arena): Groups {
    const { isBlocked } = this.spec;
    const groups = isBlocked
      ? this.blockKeys.find(set.parts(Part.Block, pick, scratch), pick.count, scratch, insert)
      : takeCleared(scratch, 4 * pick.count);
    simd.setWildApart(this.search, set.start, pick.rows, pick.count, groups);
    return groupBy(pick, intsAt(groups, pick.count), 2 * (isBlocked ? this.blockKeys.size : 1), arena);
  }

  private searcherFor(pool: Pool, queries: number): Searcher | undefined {
    const { items } = pool;
    const { vocabulary, metric } = this;
    if (queries < MIN_SCREENED_QUERIES || items.count < MIN_SCREENED_ITEMS) return undefined;
    if (!vocabulary) {
      const isSketched = metric <= MetricCode.Euclid || arePoints(this.spec, this.length);
      return isSketched ? new DenseSearcher(pool, queries) : new CoarseSearcher(pool);
    }
    // An index has an entry for every feature of the tile, which a small block cannot pay for.
    if (16 * queries * items.count < vocabulary.itemFeatures) return undefined;
    return new InvertedIndex(pool, vocabulary.itemFeatures, metric <= MetricCode.Dot ? 0 : directionOf(this.spec));
  }
}
