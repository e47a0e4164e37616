import type { Disposable } from "../../kernels/arena.js";
import type { Pointer } from "../../kernels/heap.js";
import type { MetricCode } from "../../kernels/similar/layout.js";
import type { Selection } from "../batch/vector.js";
import { simd } from "./kernels.js";

/** The items that some queries are compared with. */
export interface Pool {
  /** The address of kernels/similar/search.kernel.ts's Search. */
  search: Pointer;
  /** The first item of each chain of twins, in the order of their positions. */
  items: Selection;
  /** A dense vector's padded length, or 0 for sparse vectors. */
  length: number;
  metric: MetricCode;
  limit: number;
}

export type Breathe = () => Promise<void> | undefined;

/** Offers each query every item that could be among its best. */
export interface Searcher extends Disposable {
  /** `queries` lists the addresses of Query objects. */
  run(queries: Selection, breathe: Breathe): Promise<void>;
}

export const slice = ({ rows, count }: Selection, first: number, most = count): Selection => ({
  rows: rows + 4 * first,
  count: Math.min(most, count - first),
});

const SCAN_QUERIES = 64;
const SCAN_COMPONENTS = 1 << 15;

/** Scores every pair, a cacheful of items at a time. */
export async function scan({ search, items, length }: Pool, queries: Selection, breathe: Breathe): Promise<void> {
  const step = Math.ceil(SCAN_COMPONENTS / (length || 16));
  for (let item = 0; item < items.count; item += step) {
    const some = slice(items, item, step);
    for (let query = 0; query < queries.count; query += SCAN_QUERIES) {
      const { rows, count } = slice(queries, query, SCAN_QUERIES);
      simd.scan(search, rows, count, some.rows, some.count);
      await breathe();
    }
  }
}
