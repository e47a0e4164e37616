import type { ReadOptions } from "../../model/options.js";
import { parseDelimiter } from "../csv/delimiter.js";

export type HiveOptions = Pick<ReadOptions, "delimiter" | "collectionDelimiter" | "mapKeyDelimiter" | "nullText">;

/** The text format of Hive's LazySimpleSerDe, which has no quotes. */
export interface HiveDialect {
  /** For each level of nesting, from the fields of a row down. A map takes two levels. */
  separators: string[];
  nullText: string;
}

/** Below the three that a table can choose: the control characters that are not white space or an escape. */
const DEEPER_SEPARATORS = [4, 5, 6, 7, 8, 11, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 28, 29, 30, 31];

export function hiveDialect(options: HiveOptions): HiveDialect {
  const { delimiter = "\x01", collectionDelimiter = "\x02", mapKeyDelimiter = "\x03", nullText = "\\N" } = options;
  const separators = [
    parseDelimiter(delimiter),
    parseDelimiter(collectionDelimiter, "The collection delimiter"),
    parseDelimiter(mapKeyDelimiter, "The map key delimiter"),
    ...String.fromCharCode(...DEEPER_SEPARATORS),
  ];
  return { separators, nullText };
}
