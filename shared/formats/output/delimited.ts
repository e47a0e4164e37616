import { writeLines } from "../../engine/batch/lines.js";
import { writeStrings } from "../../engine/batch/vector.js";
import { Arena } from "../../kernels/arena.js";
import type { Column } from "../../model/types.js";
import { LINE_FEED } from "../text/byte-stream.js";
import { hasUntypedElements, resultBlocks, resultCells } from "./result.js";
import type { Encoder } from "./writers.js";

function headerLine(columns: readonly Column[], delimiter: string): Uint8Array {
  const arena = new Arena();
  const names = columns.map(({ name }) => writeStrings([name], arena));
  const header = Buffer.from(writeLines(names, 1, arena, delimiter).text);
  arena.dispose();
  return header;
}

/** A lone NULL would be a blank line, which readers pass over, so it is spelled `\N`. */
function withoutBlankLines(lines: Buffer): Buffer {
  if (lines[0] !== LINE_FEED && !lines.includes("\n\n")) return lines;
  const spelled = lines
    .toString("latin1")
    .replace(/"[^"]*"|(?<=^|\n)\n/g, (found) => (found === "\n" ? "\\N\n" : found));
  return Buffer.from(spelled, "latin1");
}

const delimited = (delimiter: string): Encoder =>
  async function* (result, settled) {
    yield headerLine(settled, delimiter);
    if (delimiter === "," && settled.length > 1 && !result.columns.some(({ type }) => hasUntypedElements(type))) {
      for await (const block of resultBlocks(result, true)) yield block.lines;
      return;
    }
    for await (const { rows, columns, arena } of resultCells(result, settled)) {
      const { text } = writeLines(columns, rows, arena, delimiter);
      yield columns.length === 1 ? withoutBlankLines(text) : text;
    }
  };

export const encodeCsv = delimited(",");
export const encodeTsv = delimited("\t");
