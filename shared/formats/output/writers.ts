import { extname } from "node:path";
import { InputError } from "../../model/errors.js";
import { OUTPUT_FORMATS, type OutputFormat } from "../../model/options.js";
import { checkChoice } from "../../model/quantities.js";
import type { DeclaredColumn } from "../../model/type-names.js";
import type { Column } from "../../model/types.js";
import { EXTENSIONS } from "../registry.js";
import { hasUntypedElements, type Result } from "./result.js";

/** For CSV and TSV. */
export interface TextStyle {
  outputHeader?: boolean;
  /** Whether a row of NULLs starts with `\N`, which only this program reads as NULL. */
  marksNulls?: boolean;
}

/**
 * Encodes one file. `columns` are the result's, with settled types if the format needs them, and `whole` is the result
 * that the file is a part of. A chunk is valid until the next is asked for.
 */
export type Encoder = (
  result: Result,
  columns: readonly DeclaredColumn[],
  whole?: Result,
  style?: TextStyle,
) => AsyncIterable<Uint8Array>;

interface Writer {
  extension: string;
  /** Whether untyped columns must get a type first, which takes a pass over the result. */
  isTyped: boolean;
  load(): Promise<Encoder>;
}

export const WRITERS: Record<OutputFormat, Writer> = {
  csv: { extension: ".csv", isTyped: false, load: async () => (await import("./delimited.js")).encodeCsv },
  tsv: { extension: ".tsv", isTyped: false, load: async () => (await import("./delimited.js")).encodeTsv },
  jsonl: { extension: ".jsonl", isTyped: true, load: async () => (await import("./jsonl.js")).encodeJsonl },
  table: { extension: ".txt", isTyped: true, load: async () => (await import("./table.js")).encodeTable },
  hive: { extension: "", isTyped: false, load: async () => (await import("../hive/write.js")).encodeHive },
  parquet: {
    extension: ".parquet",
    isTyped: true,
    load: async () => (await import("../parquet/write.js")).encodeParquet,
  },
};

export function outputFormatOf(path: string | undefined, stated: string | undefined): OutputFormat {
  if (/\.(zst|bz2|xz|zip|xlsx?|npy|fvecs|libsvm|svm)$/i.test(path ?? "")) {
    throw new InputError("BAD_OPTION", `Cannot write ${path}: its extension names a format that is not written`, {
      hint: "Use .csv, .tsv, .jsonl or .parquet. Adding .gz compresses the file.",
    });
  }
  if (stated) return checkChoice("--format", stated, OUTPUT_FORMATS);
  const named = EXTENSIONS[extname(path?.replace(/\.gz$/i, "") ?? "").toLowerCase()];
  return OUTPUT_FORMATS.find((format) => format === named) ?? "csv";
}

/** The columns that the format's encoder wants. Every file of one result gets the same. */
export async function columnsFor(format: OutputFormat, result: Result): Promise<Column[]> {
  const needsTypes = WRITERS[format].isTyped || result.columns.some(({ type }) => hasUntypedElements(type));
  return needsTypes ? (await import("./settle-types.js")).settleTypes(result) : result.columns;
}
