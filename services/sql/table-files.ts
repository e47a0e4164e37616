/** How a created table's files are read and written, for each kind of storage. */

import { join } from "node:path";
import { type Result, widened } from "../../shared/formats/output/result.js";
import { columnsFor, WRITERS } from "../../shared/formats/output/writers.js";
import { openTable } from "../../shared/formats/table.js";
import { columnInFile, namesOf } from "../../shared/formats/table-columns.js";
import { InputError, quoted } from "../../shared/model/errors.js";
import { suggest } from "../../shared/model/names.js";
import type { JobOptions, ReadOptions } from "../../shared/model/options.js";
import type { FileInfo, Table } from "../../shared/model/table.js";
import type { DeclaredColumn } from "../../shared/model/type-names.js";
import { type Column, holdsDoubles, isTemporal } from "../../shared/model/types.js";
import { withParquetDigits } from "../../shared/planner/sql/script/create-table.js";
import type { Storage } from "../../shared/planner/sql/script/statement.js";
import { storage } from "../../shared/runtime/storage/storage.js";
import type { Chunks } from "../../shared/runtime/storage/store.js";
import { interruptible } from "../../shared/runtime/write-result.js";
import type { TableEntry } from "./warehouse.js";

async function listFiles({ location, files }: TableEntry, folder: string): Promise<FileInfo[]> {
  if (!location) return (await Promise.all(files.map((file) => storage.list(join(folder, file))))).flat();
  // A folder with no files is a table with no rows. One that is missing is still an error, since it may be mistyped.
  const isEmpty = (error: unknown): boolean => error instanceof InputError && error.code === "NO_INPUT";
  return storage.list(location).catch((error) => (isEmpty(error) ? [] : Promise.reject(error)));
}

function readOptionsOf({ storage: stored, columns, location }: TableEntry, given: ReadOptions): ReadOptions {
  const names = columns.map((column) => column.name);
  // As in Hive, bytes that a file does not mark as text are text if the table says so.
  const hasOnlyText = columns.every(({ widths }) => widths?.every(({ isBinary }) => !isBinary));
  if (stored.format === "parquet") return { inputFormat: "parquet", encoding: hasOnlyText ? "utf-8" : undefined };
  // The header is there for other programs.
  if (stored.format === "native")
    return { inputFormat: "lines", columns: names, skipRows: names.join().split("\n").length };
  const times = columns.filter(({ type }) => isTemporal(type)).map(({ name, type }) => [name, type]);
  const foreign = location && {
    encoding: given.encoding,
    dateFormat: given.dateFormat,
    padRows: given.padRows,
    types: Object.fromEntries(times),
  };
  return { inputFormat: "hive", columns: names, skipRows: stored.headerLines, ...stored.delimiters, ...foreign };
}

/** These are right for a table that is new or has gained a column, and also what a typing mistake looks like. */
function doubtsAbout(name: string, { location, columns, storage: stored }: TableEntry, files?: Table): string[] {
  if (!location) return [];
  if (!files) return [`The table ${quoted(name)} has no rows, since there are no files at ${location}`];
  if (stored.format !== "parquet" || files.files.length === 0) return [];
  const known = files.columns.map((column) => column.name);
  const undeclared = known.filter(
    (own) =>
      columnInFile(
        columns.map((column) => column.name),
        own,
      ) < 0,
  );
  return columns
    .filter((column) => columnInFile(known, column.name) < 0)
    .map((column) =>
      `No file of the table ${quoted(name)} has the column ${quoted(column.name)}, so it is NULL. ${suggest(column.name, undeclared)}`.trimEnd(),
    );
}

export async function openStored(name: string, entry: TableEntry, folder: string, options: JobOptions): Promise<Table> {
  const found = await listFiles(entry, folder);

  const reading = { ...readOptionsOf(entry, options), partitionedBy: entry.partitionColumns.map(({ name }) => name) };
  const table = found.length > 0 ? await openTable(found, reading, storage, { signal: options.signal }) : undefined;
  for (const doubt of doubtsAbout(name, entry, table)) options.onNotice?.(doubt);
  const columns = [...entry.columns, ...entry.partitionColumns].map(({ name: own, type, widths }): Column => {
    const inFiles = table?.columns[columnInFile(namesOf(table.columns), own)];
    const isSingle = inFiles?.isSingle && widths?.some(({ bits }) => bits) && holdsDoubles(type);
    return { name: own, type, ...(isSingle && { isSingle: true }) };
  });
  // The table's own types overrule those of its files. Only a column that has none is inferred.
  const typeInfo = { declared: [], partitions: table?.typeInfo?.partitions };
  return { files: table?.files ?? [], columns, partitionedBy: reading.partitionedBy, typeInfo };
}

export interface FileEncoder {
  extension: string;
  /** The result's columns, with the types that the files give them. */
  columns: DeclaredColumn[];
  /** Takes the whole result, or some of its rows and its first columns. */
  encode(rows: Result): Chunks;
}

/** The columns of Parquet files: as declared, or as a new table's rows call for, which later rows must then fit. */
async function parquetColumns(result: Result, declared: DeclaredColumn[] | undefined): Promise<DeclaredColumn[]> {
  const settled = (await columnsFor("parquet", result)).map(widened);
  if (declared) return settled.map((column, place) => ({ ...column, widths: declared[place]?.widths }));
  if (result.runs.every(({ rows }) => rows === 0)) return settled.map(withParquetDigits);
  return (await import("../../shared/formats/parquet/survey.js")).withSurveyedWidths(result, settled);
}

export async function encoderFor(
  stored: Storage,
  result: Result,
  declared: DeclaredColumn[] | undefined,
  signal?: AbortSignal,
): Promise<FileEncoder> {
  const format = stored.format === "native" ? "csv" : stored.format;
  // Text can leave a column untyped, so that a table made from it behaves as its source did.
  const columns = format === "parquet" ? await parquetColumns(result, declared) : result.columns.map(widened);
  const encode =
    stored.format === "hive"
      ? (await import("../../shared/formats/hive/write.js")).hiveEncoder(stored.delimiters)
      : await WRITERS[format].load();
  const headerLines = stored.format === "hive" ? stored.headerLines : 0;
  const delimiter = (stored.format === "hive" && stored.delimiters.delimiter) || "\x01";
  return {
    extension: WRITERS[format].extension,
    columns,
    async *encode(rows) {
      const own = columns.slice(0, rows.columns.length);
      // A table that skips header lines would otherwise lose its first rows.
      const header = `${own.map(({ name }) => name.replace(/[\r\n]/g, " ")).join(delimiter)}\n`;
      for (let line = 0; line < headerLines; line++) yield Buffer.from(header);
      yield* interruptible(
        encode(rows, own, own.length === columns.length ? result : rows, { marksNulls: true }),
        signal,
      );
    },
  };
}
