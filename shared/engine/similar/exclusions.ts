import type { Arena } from "../../kernels/arena.js";
import { Part } from "../../kernels/similar/layout.js";
import type { SearchSpec, Tile } from "../../model/similar.js";
import type { MapTask } from "../../model/task.js";
import { toSpans } from "../batch/convert.js";
import { writeLines } from "../batch/lines.js";
import type { Spans } from "../batch/vector.js";
import { pointerList, rowAt, type Selection } from "../batch/vector.js";
import { convertCells } from "../expression/read.js";
import { GroupTable } from "../keys/group-table.js";
import type { TaskContext } from "../operator.js";
import { blockBatches } from "../shuffle/block-batches.js";
import { readBlocks } from "../shuffle/merge.js";
import { groupBy, membersOf } from "./group-by.js";
import type { ItemTile } from "./item-tile.js";
import { intsAt, simd } from "./kernels.js";
import type { RowSet } from "./row-set.js";

/** Tells each of the `started` queries, which were made from the rows `picked`, what it must leave out. */
export type Exclude = (picked: Selection, started: Selection) => void;

/** Reads all the excluded pairs, and keeps those between these queries and these items. */
export async function readExclusions(
  spec: SearchSpec,
  queries: RowSet,
  items: ItemTile,
  arena: Arena,
  context: TaskContext<MapTask>,
): Promise<Exclude | undefined> {
  const { exclusions } = context.task.detail as Tile;
  if (exclusions.length === 0 && !spec.unequalIds) return undefined;
  const asKeys = (ids: Spans, rows: number, into = arena): Spans =>
    spec.idsAreNumbers ? convertCells(ids, { rows, arena: into }, "whole-numbers").spans : ids;
  const itemIds = items.idTable(arena, asKeys);
  const queryIds = new GroupTable();
  try {
    const texts = asKeys(queries.parts(Part.Id, queries.everyRow(arena), arena), queries.count);
    const idOfQuery = intsAt(queryIds.find(texts, queries.count, arena), queries.count);
    const pairs: [queries: number[], items: number[]] = [[], []];
    const addPairs = (queryColumn: ArrayLike<number>, itemColumn: ArrayLike<number>): void => {
      for (let row = 0; row < queryColumn.length; row++) {
        if (queryColumn[row] < 0 || itemColumn[row] < 0) continue;
        pairs[0].push(queryColumn[row]);
        pairs[1].push(itemColumn[row]);
      }
    };
    if (spec.unequalIds) addPairs(idOfQuery, intsAt(itemIds.find(texts, queries.count, arena, false), queries.count));

    for (const piece of exclusions) {
      for await (const { batch } of blockBatches(readBlocks(context.blocks, piece), 2)) {
        const { rows } = batch;
        const [queryColumn, itemColumn] = [queryIds, itemIds].map((ids, column) => {
          const { spans } = writeLines([toSpans(batch.column(column), "string", rows, batch.arena)], rows, batch.arena);
          return intsAt(ids.find(asKeys(spans, rows, batch.arena), rows, batch.arena, false), rows);
        });
        addPairs(queryColumn, itemColumn);
        await context.breathe();
      }
    }

    const excluded = { rows: pointerList(pairs[1], arena), count: pairs[1].length };
    const byQuery = groupBy(excluded, Int32Array.from(pairs[0]), queryIds.size, arena);
    for (let id = 0; id < queryIds.size; id++) {
      const { rows, count } = membersOf(byQuery, id);
      if (count > 1) intsAt(rows, count).sort();
    }
    return (picked, started) => {
      for (let place = 0; place < picked.count; place++) {
        const { rows, count } = membersOf(byQuery, idOfQuery[rowAt(picked, place)]);
        simd.exclude(rowAt(started, place), rows, count);
      }
    };
  } finally {
    queryIds.dispose();
  }
}
