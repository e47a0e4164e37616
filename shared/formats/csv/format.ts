import { type Grid, LINE_DIALECT } from "../../engine/batch/grid.js";
import { kernels } from "../../kernels/heap.js";
import { type Column, isNumeric } from "../../model/types.js";
import type { InputFormat } from "../format.js";
import { countLines } from "../text/byte-stream.js";
import { linesToSkip, lookAtStart } from "../text/preamble.js";
import { inspectCsv, namedColumns } from "./inspect.js";
import type { CsvLayout } from "./layout.js";
import { type CellReader, readDelimited } from "./read.js";

function csvCells(grid: Grid, { decimalCommas }: CsvLayout, columns: readonly Column[]): CellReader {
  if (!decimalCommas) return { column: grid.column.bind(grid), lines: grid.lines.bind(grid) };
  const textColumns = new Set(decimalCommas.textColumns);
  return {
    column(index, pick, arena) {
      const vector = grid.column(index, pick, arena);
      const { type } = columns[index];
      if (isNumeric(type) || (type === "untyped" && !textColumns.has(index))) {
        const data = arena.take(kernels.totalLength(vector.spans, pick.count));
        kernels.respellDecimals(vector.spans, pick.count, !decimalCommas.groupsWithPoints, data);
      }
      return vector;
    },
  };
}

const delimited = (delimiter: string): InputFormat<CsvLayout> => ({
  needsEveryColumn: true,
  inspect: (file, options, files, context) => inspectCsv(file, options, files, context, delimiter),
  read: (piece, context) => readDelimited(piece, context, csvCells),
  lineAt: countLines,
});

export const csv = delimited(",");
export const tsv = delimited("\t");

/** The engine's own lines, as a block holds them: nothing to detect, and every line a row. */
export const lines: InputFormat<CsvLayout> = {
  ...csv,
  inspect: (file, options, files) =>
    lookAtStart({ ...file, layout: {} }, files, linesToSkip(options), async (window, start) => ({
      columns: namedColumns([], options),
      layout: { ...LINE_DIALECT, dataStart: window.offsetOf(start), keepsBlankRows: true },
      splittable: true,
    })),
};
