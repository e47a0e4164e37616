import { Arena } from "../../kernels/arena.js";
import { MAX_BATCH_ROWS } from "../../kernels/layout.js";
import { quoted } from "../../model/errors.js";
import { showExpression } from "../../model/expression.js";
import { MIB } from "../../model/limits.js";
import type { ExplodeStep } from "../../model/relational.js";
import { type DataType, isNested, type NestedType, typeName } from "../../model/types.js";
import type { Batch } from "../batch/batch.js";
import { toSpans } from "../batch/convert.js";
import { formatNested, parseNested, type Tree } from "../batch/nested.js";
import { filePositions } from "../batch/positions.js";
import { SKIP_HINT } from "../batch/rejects.js";
import { everyRow, pointerList, readStrings, selectionOf, writeStrings } from "../batch/vector.js";
import { compileExpression } from "../expression/compile.js";
import type { TaskContext } from "../operator.js";
import type { BatchStep } from "../steps.js";
import { widen } from "./widen.js";

/** Each element's row may select the whole collection again, so a batch stands for no more text than this. */
const MAX_REPEATED_BYTES = 64 * MIB;

interface Element {
  row: number;
  place: number;
  /** NULL for the stand-in that OUTER gives a row with no elements. */
  tree: Tree;
  isStandIn: boolean;
}

function parseElements(text: string, type: DataType): Tree[] | undefined {
  try {
    const tree = parseNested(text, type) ?? [];
    return Array.isArray(tree) ? tree : undefined;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

const cellOf = (tree: Tree | undefined, type: DataType): string | null =>
  Array.isArray(tree) || (typeof tree === "string" && isNested(type)) ? formatNested(tree, type) : (tree ?? null);

export function compileExplode({ collection, width, outer, numbered }: ExplodeStep, context: TaskContext): BatchStep {
  const { rejects, scope } = context;
  const type = collection.type as Exclude<NestedType, { kind: "struct" }>;
  const evaluate = compileExpression(collection, context);
  const arena = scope.own(new Arena());
  const cells: ((element: Element) => string | null)[] =
    type.kind === "list"
      ? [({ tree }) => cellOf(tree, type.element)]
      : [({ tree }) => cellOf(tree?.[0], type.key), ({ tree }) => cellOf(tree?.[1], type.value)];
  if (numbered) cells.unshift(({ place, isStandIn }) => (isStandIn ? null : String(place)));

  function batchOf(source: Batch, elements: Element[]): Batch {
    arena.reset();
    const count = elements.length;
    const rows = elements.map((element) => element.row);
    const places = elements.map((element) => element.place);
    return widen(source.take(selectionOf(rows, arena), arena), width, {
      columns: cells.map((cell) => writeStrings(elements.map(cell), arena)),
      positions: filePositions(0, 0, pointerList(places, arena), count, arena),
      pick: everyRow(count),
    });
  }

  return function* (batch) {
    const texts = readStrings(toSpans(evaluate(batch), type, batch.rows, batch.arena), batch.rows, batch.arena);
    const lists = texts.map((text, row) => {
      const trees = text === null ? [] : parseElements(text, type);
      if (trees) return trees;
      const cause = `column ${quoted(showExpression(collection))} holds ${quoted(text ?? "")}, not ${typeName(type)}`;
      rejects.add(batch, row, { code: "BAD_JSON", cause, hint: SKIP_HINT });
      return [];
    });
    let elements: Element[] = [];
    let bytes = 0;
    for (const row of rejects.goodRows(batch) ?? lists.keys()) {
      const isStandIn = outer && lists[row].length === 0;
      for (const [place, tree] of (isStandIn ? [null] : lists[row]).entries()) {
        bytes += texts[row]?.length ?? 0;
        if (elements.push({ row, place, tree, isStandIn }) < MAX_BATCH_ROWS && bytes < MAX_REPEATED_BYTES) continue;
        yield batchOf(batch, elements);
        elements = [];
        bytes = 0;
      }
    }
    yield batchOf(batch, elements);
  };
}
