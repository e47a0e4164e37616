import { InputError, quoted } from "../model/errors.js";
import { KIB, MAX_COLUMNS, MAX_FILES, MIB } from "../model/limits.js";
import { findColumn, foldName, nameList, splitList, unquoteName } from "../model/names.js";
import type { ReadOptions } from "../model/options.js";
import type { FileInfo, FileSource, Table } from "../model/table.js";
import { parseTypeName } from "../model/type-names.js";
import { type Column, isTemporal, widen } from "../model/types.js";
import type { InspectContext, Inspection } from "./format.js";
import { partitionValues } from "./hive/partitions.js";
import { declaredFormat, formatOfText, isBinary, loadFormat } from "./registry.js";
import { encodingNamed, readHead } from "./text/head.js";

const FILES_AT_ONCE = 16;
const TABLE_SAMPLE_BYTES = MIB;
const MIN_FILE_SAMPLE_BYTES = 16 * KIB;

export interface Opening {
  signal?: AbortSignal;
  /**
   * Allows columns to come from a sample, where only a scan of all rows could be sure, and is called if they do. A job
   * then fails at the first row that does not fit, and the caller must open the table again without this.
   */
  onSample?: () => void;
}

interface Inspected {
  file: FileInfo;
  format: string;
  inspection: Inspection<unknown>;
}

/** Finds a name among these, in any case unless there is an exact match, or gives -1. */
export function columnFinder(names: readonly string[]): (name: string, likelyIndex: number) => number {
  let places: Map<string, number> | undefined;
  return (name, likelyIndex) => {
    if (names[likelyIndex] === name) return likelyIndex;
    places ??= new Map([
      ...names.map((own, index) => [foldName(own), index] as const).reverse(),
      ...names.map((own, index) => [own, index] as const),
    ]);
    return places.get(name) ?? places.get(foldName(name)) ?? -1;
  };
}

/** Where a table's column is among a file's, or -1. */
export const columnInFile = (names: readonly string[], name: string): number =>
  columnFinder(names)(name, names.indexOf(name));

async function inspectFile(
  file: FileInfo,
  options: ReadOptions,
  source: FileSource,
  context: Pick<InspectContext, "sampleBytes" | "signal">,
): Promise<Inspected> {
  let format: string | undefined;
  const head = await readHead(file, source, (stored) => {
    format = declaredFormat(file, stored, options);
    return isBinary(format) ? undefined : { encoding: encodingNamed(options.encoding) };
  });
  format ??= formatOfText(head, options);
  const reader = await loadFormat(format);
  const inspection = await reader.inspect(file, options, head.files, {
    ...context,
    text: head.text,
    head: head.decoded,
  });
  return { file, format, inspection };
}

async function uniteFormats(inspected: readonly Inspected[]): Promise<void> {
  for (const format of new Set(inspected.map((one) => one.format))) {
    const alike = inspected.filter((one) => one.format === format);
    const united = (await loadFormat(format)).unite?.(alike.map((one) => one.inspection)) ?? [];
    for (const [index, inspection] of united.entries()) alike[index].inspection = inspection;
  }
}

const widerColumn = (a: Column, b: Column): Column => ({
  name: a.name,
  type: widen(a.type, b.type),
  ...(a.isSingle && b.isSingle && { isSingle: true }),
});

/** Adds a file's columns to the table's, by name. */
function mergeColumns(table: Column[], label: string, columns: readonly Column[]): void {
  const find = columnFinder(table.map((column) => column.name));
  const places = columns.map(({ name }, index) => find(name, index));
  if (table.length > 0 && places.every((place) => place < 0)) {
    throw new InputError("COLUMNS_DIFFER", `${label} shares no column with the files before it`, {
      hint: `It starts with ${quoted(columns[0].name)}, and they with ${quoted(table[0].name)}. If they have no header, pass --columns.`,
    });
  }
  for (const [index, column] of columns.entries()) {
    const place = places[index];
    if (place < 0) table.push(column);
    else table[place] = widerColumn(table[place], column);
  }
  if (table.length > MAX_COLUMNS) {
    throw new InputError("TOO_MANY_COLUMNS", `${label} has more than the limit of ${MAX_COLUMNS} columns`);
  }
}

/** Adds the columns that `name=value` folders give. A file that has such a column itself keeps its own values. */
function addPartitions({ columns, files }: Table, declared: ReadOptions["partitionedBy"]): void {
  const found = files.map(({ label }) => partitionValues(label));
  const names = declared === undefined ? found.flat().map(([name]) => name) : nameList(declared);
  for (const wanted of new Set(names)) {
    const isWanted = (name: string): boolean => foldName(name) === foldName(wanted);
    const known = columns.find((column) => isWanted(column.name));
    if (!known) columns.push({ name: wanted, type: "untyped" });
    for (const [index, file] of files.entries()) {
      if (known && file.names.some(isWanted)) continue;
      const text = found[index].find(([name]) => isWanted(name))?.[1] ?? null;
      file.constants = [...new Map([...(file.constants ?? []), [known?.name ?? wanted, text]])];
    }
  }
}

/** Each column and type name of `--types`. */
export function typeEntries(types: ReadOptions["types"] = {}): string[][] {
  if (typeof types !== "string") return Object.entries(types);
  return splitList(types, "(<", ")>").map((item) => {
    const at = item.lastIndexOf("=");
    if (at < 0) throw new InputError("BAD_OPTION", `--types needs COLUMN=TYPE, not ${quoted(item)}`);
    return [unquoteName(item.slice(0, at)), item.slice(at + 1)];
  });
}

function declareTypes(columns: Column[], types: ReadOptions["types"]): void {
  const names = columns.map((column) => column.name);
  for (const [name, type] of typeEntries(types)) {
    const index = findColumn(names, name);
    columns[index] = { name: names[index], type: parseTypeName(type) };
  }
}

async function checkDateFormat(pattern: string, columns: readonly Column[]): Promise<void> {
  const { isAllDigits } = (await import("./text/date-format.js")).compileDateFormat(pattern);
  if (!isAllDigits || columns.some(({ type }) => isTemporal(type))) return;
  throw new InputError("BAD_OPTION", `--date-format ${quoted(pattern)} could match a number too`, {
    hint: "Name the columns that hold dates, as in --types day=date.",
  });
}

/** Looks at the start of each file, and matches their columns by name. */
export async function openTable(
  found: readonly FileInfo[],
  options: ReadOptions,
  files: FileSource,
  { signal, onSample }: Opening = {},
): Promise<Table> {
  if (found.length > MAX_FILES) throw new InputError("TOO_MANY_FILES", `The input has more than ${MAX_FILES} files`);
  const share = Math.max(MIN_FILE_SAMPLE_BYTES, Math.floor(TABLE_SAMPLE_BYTES / found.length));
  const context = { signal, sampleBytes: onSample ? share : Number.POSITIVE_INFINITY };
  const inspected: Inspected[] = [];
  for (let first = 0; first < found.length; first += FILES_AT_ONCE) {
    const group = found.slice(first, first + FILES_AT_ONCE);
    // Waiting for all makes the error that of the first bad file, and leaves none open.
    for (const outcome of await Promise.allSettled(group.map((file) => inspectFile(file, options, files, context)))) {
      if (outcome.status === "rejected") throw outcome.reason;
      inspected.push(outcome.value);
    }
    signal?.throwIfAborted();
  }
  if (inspected.some(({ inspection }) => inspection.isSampled)) onSample?.();
  await uniteFormats(inspected);

  const table: Table = { columns: [], files: [] };
  for (const { file, format, inspection } of inspected) {
    const { columns, layout, splittable } = inspection;
    // An empty file, as a job with idle reducers leaves, has no header and no rows.
    if (columns.length === 0) continue;
    mergeColumns(table.columns, file.label, columns);
    table.files.push({ ...file, format, layout, splittable, names: columns.map(({ name }) => name) });
  }
  if (table.files.length === 0) table.columns = nameList(options.columns).map((name) => ({ name, type: "untyped" }));
  if (table.columns.length === 0) {
    const code = inspected.every(({ inspection }) => inspection.hasNoRows) ? "NO_ROWS" : "EMPTY_INPUT";
    throw new InputError(code, `${found.length === 1 ? found[0].label : "The input"} is empty`, {
      hint: "To read it as a table with no rows, name its columns with --columns.",
    });
  }
  addPartitions(table, options.partitionedBy);
  declareTypes(table.columns, options.types);
  if (options.dateFormat !== undefined) await checkDateFormat(options.dateFormat, table.columns);
  return table;
}
