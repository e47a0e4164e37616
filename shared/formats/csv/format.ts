import type { InputFormat } from "../format.js";
import { countLines } from "../text/byte-stream.js";
import { inspectCsv } from "./inspect.js";
import type { CsvLayout } from "./layout.js";
import { readCsv } from "./read.js";

const delimited = (delimiter: string): InputFormat<CsvLayout> => ({
  needsEveryColumn: true,
  inspect: (file, options, files) => inspectCsv(file, options, files, delimiter),
  read: readCsv,
  lineAt: countLines,
});

export const csv = delimited(",");
export const tsv = delimited("\t");
