import { writeLines } from "../../engine/batch/lines.js";
import { writeStrings } from "../../engine/batch/vector.js";
import { Arena } from "../../kernels/arena.js";
import type { Column } from "../../model/types.js";
import { hasUntypedElements, resultBlocks, resultCells } from "./result.js";
import type { Encoder } from "./writers.js";

function headerLine(columns: readonly Column[], delimiter: string): Uint8Array {
  const arena = new Arena();
  const names = columns.map(({ name }) => writeStrings([name], arena));
  const header = Buffer.from(writeLines(names, 1, arena, delimiter).text);
  arena.dispose();
  return header;
}

const delimited = (delimiter: string): Encoder =>
  async function* (result, settled) {
    yield headerLine(settled, delimiter);
    if (delimiter === "," && !result.columns.some(({ type }) => hasUntypedElements(type))) {
      for await (const block of resultBlocks(result, true)) yield block.lines;
      return;
    }
    for await (const { rows, columns, arena } of resultCells(result, settled)) {
      yield writeLines(columns, rows, arena, delimiter).text;
    }
  };

export const encodeCsv = delimited(",");
export const encodeTsv = delimited("\t");
