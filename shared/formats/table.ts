import { InputError, quoted } from "../model/errors.js";
import { MAX_COLUMNS, MAX_FILES } from "../model/limits.js";
import { findColumn, foldName, splitList, unquoteName } from "../model/names.js";
import type { ReadOptions } from "../model/options.js";
import type { FileInfo, FileSource, Table, TableFile } from "../model/table.js";
import { parseTypeName } from "../model/type-names.js";
import { type Column, widen } from "../model/types.js";
import { formatNameOf, loadFormat } from "./registry.js";

const FILES_AT_ONCE = 16;

/** Where a table's column is among a file's, or -1. */
export function columnInFile(names: readonly string[], name: string): number {
  const exact = names.indexOf(name);
  return exact >= 0 ? exact : names.findIndex((own) => foldName(own) === foldName(name));
}

async function inspectFile(file: FileInfo, options: ReadOptions, files: FileSource): Promise<[TableFile, Column[]]> {
  const format = formatNameOf(file, options.inputFormat);
  const { columns, layout, splittable } = await (await loadFormat(format)).inspect(file, options, files);
  if (columns.length > MAX_COLUMNS) {
    throw new InputError("TOO_MANY_COLUMNS", `${file.label} has more than the limit of ${MAX_COLUMNS} columns`);
  }
  return [{ ...file, format, layout, splittable, names: columns.map((column) => column.name) }, columns];
}

/** Adds a file's columns to the table's, by name. */
function mergeColumns(table: Column[], file: TableFile, columns: readonly Column[]): void {
  const names = table.map((column) => column.name);
  const places = columns.map(({ name }, index) => (names[index] === name ? index : columnInFile(names, name)));
  if (table.length > 0 && columns.length > 0 && places.every((place) => place < 0)) {
    throw new InputError("COLUMNS_DIFFER", `${file.label} shares no column with the files before it`, {
      hint: `It starts with ${quoted(columns[0].name)}, and they with ${quoted(names[0])}. If they have no header, pass --columns.`,
    });
  }
  for (const [index, column] of columns.entries()) {
    const place = places[index];
    if (place < 0) table.push(column);
    else table[place] = { name: table[place].name, type: widen(table[place].type, column.type) };
  }
}

function declareTypes(columns: Column[], types: ReadOptions["types"] = {}): void {
  const split = (item: string): string[] => {
    if (item.includes("="))
      return [unquoteName(item.slice(0, item.lastIndexOf("="))), item.slice(item.lastIndexOf("=") + 1)];
    throw new InputError("BAD_OPTION", `--types needs COLUMN=TYPE, not ${quoted(item)}`);
  };
  const names = columns.map((column) => column.name);
  for (const [name, type] of typeof types === "string"
    ? splitList(types, "(<", ")>").map(split)
    : Object.entries(types)) {
    const index = findColumn(names, name);
    columns[index] = { name: names[index], type: parseTypeName(type) };
  }
}

/** Looks at the start of each file, and matches their columns by name. */
export async function openTable(found: readonly FileInfo[], options: ReadOptions, files: FileSource): Promise<Table> {
  if (found.length > MAX_FILES) throw new InputError("TOO_MANY_FILES", `The input has more than ${MAX_FILES} files`);
  const table: Table = { columns: [], files: [] };
  for (let first = 0; first < found.length; first += FILES_AT_ONCE) {
    const inspecting = found.slice(first, first + FILES_AT_ONCE).map((file) => inspectFile(file, options, files));
    for (const [file, columns] of await Promise.all(inspecting)) {
      mergeColumns(table.columns, file, columns);
      // An empty file, as a job with idle reducers leaves, has no header and no rows.
      if (columns.length > 0) table.files.push(file);
    }
  }
  if (table.columns.length === 0) {
    throw new InputError("EMPTY_INPUT", `${found.length === 1 ? found[0].label : "The input"} is empty`, {
      hint: "It needs a header row, or --columns.",
    });
  }
  declareTypes(table.columns, options.types);
  return table;
}
