import { bytesAt, type Pointer } from "../../kernels/heap.js";
import { type Complaint, quoted } from "../../model/errors.js";
import { nameList, uniqueNames } from "../../model/names.js";
import type { ReadOptions } from "../../model/options.js";
import type { FileInfo, FileSource } from "../../model/table.js";
import type { Column } from "../../model/types.js";
import type { InspectContext, Inspection } from "../format.js";
import { countBytes, isSeekable, LINE_FEED } from "../text/byte-stream.js";
import { firstLineOf, linesToSkip, lookAtStart } from "../text/preamble.js";
import { BAD_ENCODING, type TextWindow } from "../text/text-window.js";
import { COMMON_DELIMITERS, chooseDelimiter, parseDelimiter, usualWidth } from "./delimiter.js";
import type { CsvLayout } from "./layout.js";
import { BAD_QUOTE, UNCLOSED_QUOTE } from "./read.js";
import { type Sample, type SampleRecord, sampleRecords } from "./sample.js";

const SAMPLE_RECORDS = 50;
/** Excel's way to state the delimiter, which it pads with delimiters when it saves the file again. */
const SEP_LINE = /^"?sep=([^"])"?[,;\t]*$/i;

const filled = ({ cells }: SampleRecord): number => cells.filter((cell) => cell !== "").length;

/** The columns that `--columns` or else these header cells name. One with no name is called by its place. */
export function namedColumns(cells: readonly string[], { columns }: ReadOptions): Column[] {
  const names = (columns === undefined ? cells : nameList(columns)).map(
    (name, index) => name.trim() || `c${index + 1}`,
  );
  return uniqueNames(names).map((name) => ({ name, type: "untyped" }));
}

/** Reads only the first record where that leaves no doubt, as in most files, and otherwise tries each delimiter. */
function takeSample(
  window: TextWindow,
  start: Pointer,
  stated: string | undefined,
  usual: string,
  options: ReadOptions,
  label: string,
): Sample {
  const sampleBy = (delimiter: string, count = SAMPLE_RECORDS): Sample =>
    sampleRecords(start, window.end, { delimiter, quotes: options.quotes !== false }, count);
  const quick = sampleBy(stated ?? usual, 1);
  const [first] = quick.records;
  const isPlain =
    first && filled(first) > 1 && (stated || !/[,;\t]/.test(first.cells.join(""))) && quick.delimiter !== ";";
  if (isPlain) return quick;
  if (stated) return sampleBy(stated);
  const text = bytesAt(start, window.end - start);
  const candidates = [usual, ...COMMON_DELIMITERS.filter((other) => other !== usual && text.includes(other))];
  const width = options.columns === undefined ? undefined : nameList(options.columns).length;
  return chooseDelimiter(
    candidates.map((delimiter) => sampleBy(delimiter)),
    label,
    width,
  );
}

/** A first record with a single cell, above a table, is a title or a comment. Only the user can say so for sure. */
function titleComplaint(sample: Sample, start: Pointer, skipped: number): Complaint | undefined {
  const [first] = sample.records;
  const width = usualWidth(sample);
  const header = sample.records.find(
    (record) => record.cells.length === width && filled(record) > Math.max(1, width / 2),
  );
  if (!header || filled(first) > 1 || first.cells[0] === "") return undefined;
  const lines = skipped + countBytes(bytesAt(start, header.start - start), LINE_FEED);
  return {
    code: "TITLE_ROW",
    cause: `${quoted(first.cells[0])} looks like a title, not a header of ${width} columns`,
    hint: `If the header is on line ${lines + 1}, pass --skip-rows ${lines}. If not, pass --skip-rows 0 and check --delimiter.`,
  };
}

export function inspectCsv(
  file: FileInfo,
  options: ReadOptions,
  files: FileSource,
  { text, head }: InspectContext,
  usualDelimiter: string,
): Promise<Inspection<CsvLayout>> {
  const announced = SEP_LINE.exec(firstLineOf(head))?.[1];
  const stated = options.delimiter === undefined ? announced : parseDelimiter(options.delimiter);
  const skipped = Math.max(linesToSkip(options), announced ? 1 : 0);
  const hasHeader = options.header !== false && options.columns === undefined;
  return lookAtStart({ ...file, layout: text }, files, skipped, async (window, start) => {
    let sample = takeSample(window, start, stated, usualDelimiter, options, file.label);
    while (sample.records.length === 0 && !sample.hasBadQuote && !window.isLast) {
      start = await window.slide(start);
      sample = takeSample(window, start, stated, usualDelimiter, options, file.label);
    }
    const { delimiter, records } = sample;
    const [first] = records;
    const firstText = bytesAt(start, (first?.end ?? window.end) - start);
    // Text in UTF-16 is full of zero bytes, and may be valid UTF-8 for all that.
    const isWide = delimiter !== "\0" && firstText.subarray(0, 2).includes(0);
    if (isWide || (window.firstInvalidLine(start) ?? window.end) < start + firstText.length) {
      throw window.errorAt(start, BAD_ENCODING);
    }
    if (!first && firstText.includes('"')) throw window.errorAt(start, sample.hasBadQuote ? BAD_QUOTE : UNCLOSED_QUOTE);
    const title = first && hasHeader && options.skipRows === undefined && titleComplaint(sample, start, skipped);
    if (title) throw window.errorAt(first.start, title);

    return {
      columns: namedColumns(first?.cells.map((cell) => (hasHeader ? cell : "")) ?? [], options),
      layout: {
        ...text,
        delimiter,
        quotes: options.quotes !== false,
        dataStart: window.offsetOf(hasHeader && first ? first.end : start),
        dateFormat: options.dateFormat,
      },
      splittable: isSeekable(text),
    };
  });
}
