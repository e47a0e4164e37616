/**
 * Settles each column's decimal mark from all of a file's cells, so that no value depends on the order of the rows.
 * A sample is enough for as long as a job meets no cell that the rest of the file could give another meaning.
 */
import type { Batch } from "../../engine/batch/batch.js";
import { decodeFilePosition } from "../../engine/batch/positions.js";
import { Rejects, RowError } from "../../engine/batch/rejects.js";
import { type Spans, spanBytes, stringAt, type TextVector } from "../../engine/batch/vector.js";
import { Scope } from "../../kernels/arena.js";
import { DecimalSpelling } from "../../kernels/core/csv/decimal-spelling.js";
import { SPAN_BYTES } from "../../kernels/layout.js";
import { quoted } from "../../model/errors.js";
import type { FileInfo, FileSource, TableFile } from "../../model/table.js";
import type { Column } from "../../model/types.js";
import type { InputFormat, InspectContext, Inspection } from "../format.js";
import { bitsOf, CHANGEABLE, countSpellings, SPELLINGS } from "./decimals.js";
import type { ColumnDecimals, CsvLayout } from "./layout.js";

const { Missing, Word, Comma, Point, Grouped, DoubtfulComma, DoubtfulPoint } = DecimalSpelling;

const TYPICAL_CELL_BYTES = 16;

/** What one column holds. */
class Tally {
  readonly counts = new Array<number>(SPELLINGS).fill(0);
  /** The first cell of each doubtful spelling. */
  readonly examples = new Map<DecimalSpelling, { text: string; offset: number }>();

  add(cells: Spans, batch: Batch): void {
    for (const [spelling, count] of countSpellings(cells, batch.rows, batch.arena).entries()) {
      this.counts[spelling] += count;
      if (count === 0 || (spelling !== DoubtfulComma && spelling !== DoubtfulPoint)) continue;
      for (let row = 0; !this.examples.has(spelling); row++) {
        if (countSpellings(cells + row * SPAN_BYTES, 1, batch.arena)[spelling] === 0) continue;
        const { offset } = decodeFilePosition(spanBytes(batch.positions(), row));
        this.examples.set(spelling, { text: stringAt(cells, row) ?? "", offset });
      }
    }
  }

  get isWords(): boolean {
    return 2 * this.counts[Word] > this.counts.reduce((a, b) => a + b) - this.counts[Missing];
  }
}

/** The decimal mark that these columns show beyond doubt, if any. */
function markShown(tallies: readonly Tally[]): "," | "." | "both" | undefined {
  const [hasCommas, hasPoints] = [Comma, Point].map((spelling) => tallies.some(({ counts }) => counts[spelling] > 0));
  if (hasCommas) return hasPoints ? "both" : ",";
  return hasPoints ? "." : undefined;
}

async function tallyColumns(
  format: InputFormat<CsvLayout>,
  file: TableFile<CsvLayout>,
  columns: Column[],
  files: FileSource,
  { sampleBytes, signal }: InspectContext,
): Promise<{ tallies: Tally[]; isSampled: boolean }> {
  const tallies = columns.map(() => new Tally());
  const scope = new Scope();
  const context = { files, scope, columns, rejects: new Rejects(true), table: 0, cursor: { bytesRead: 0 } };
  let cells = 0;
  try {
    for await (const batch of format.read({ file, ordinal: 0, start: 0, end: file.size, isAligned: true }, context)) {
      if (cells * TYPICAL_CELL_BYTES >= sampleBytes) return { tallies, isSampled: true };
      for (const [index, tally] of tallies.entries()) tally.add((batch.column(index) as TextVector).spans, batch);
      cells += batch.rows * columns.length;
      await new Promise(setImmediate);
      signal?.throwIfAborted();
    }
  } catch (error) {
    // The job will meet the same fault, and name its line.
    if (!(error instanceof RowError)) throw error;
  } finally {
    scope.dispose();
  }
  return { tallies, isSampled: false };
}

/** For a file of semicolons, or one whose mark `isStated` to be a comma. */
export async function surveyDecimals(
  format: InputFormat<CsvLayout>,
  info: FileInfo,
  inspection: Inspection<CsvLayout>,
  isStated: boolean,
  files: FileSource,
  context: InspectContext,
): Promise<Inspection<CsvLayout>> {
  const { columns, layout, splittable } = inspection;
  if (columns.length === 0) return inspection;
  const file = { ...info, format: "csv", layout, splittable, names: columns.map(({ name }) => name) };
  const { tallies, isSampled } = await tallyColumns(format, file, columns, files, context);
  const usual = markShown(tallies.filter(({ isWords }) => !isWords));
  const amongNumbers = isStated ? bitsOf(Word) : bitsOf(Word, Grouped, DoubtfulComma, DoubtfulPoint);
  const lines = new Map<number, number>();
  const decimals: ColumnDecimals[] = [];
  for (const [index, tally] of tallies.entries()) {
    const { isWords, examples } = tally;
    const mark = isStated ? "," : (markShown([tally]) ?? usual);
    const column: ColumnDecimals = { isWords, isCommaSure: mark === "," };
    // Among decimal points, `1,234` may be thousands or a stray fraction.
    const example = examples.get(DoubtfulComma) ?? (mark === "." ? undefined : examples.get(DoubtfulPoint));
    if (isSampled) {
      column.unvouched = isWords ? CHANGEABLE : amongNumbers;
    } else if (example && !column.isCommaSure) {
      const line = lines.get(example.offset) ?? (await format.lineAt(file, example.offset, files));
      lines.set(example.offset, line);
      column.doubt = `${file.label}:${line}: column ${quoted(file.names[index])} holds ${quoted(example.text)}, which may be a fraction or thousands`;
    }
    decimals.push(column);
  }
  return { ...inspection, layout: { ...layout, decimals }, isSampled };
}
