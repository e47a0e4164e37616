/** Rows from a program become a file of JSON Lines, which tasks can split and read again like any other. */
import { openTable, typeEntries } from "../../shared/formats/table.js";
import { InputError } from "../../shared/model/errors.js";
import { KIB, MAX_NESTING_DEPTH } from "../../shared/model/limits.js";
import { nameList } from "../../shared/model/names.js";
import type { ReadOptions } from "../../shared/model/options.js";
import type { FileInfo, Table } from "../../shared/model/table.js";
import type { Spool } from "../../shared/runtime/spool.js";
import { storage } from "../../shared/runtime/storage/storage.js";

const CHUNK_CHARACTERS = 256 * KIB;

/** What a field has held that JSON cannot tell apart, as bits. */
enum Held {
  Integers = 1,
  Doubles = 2,
  Dates = 4,
  Others = 8,
}

export interface SpooledRows {
  file: FileInfo;
  fields: Map<string, { label: string; held: number }>;
}

const isIterable = (value: object): value is Iterable<unknown> => Symbol.iterator in value;

/** JSON, but with every digit of a bigint and with bare NaN and Infinity, which the reader takes. */
function toJson(value: unknown, depth: number, refuse: (reason: string) => never): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "number" || typeof value === "bigint" || typeof value === "boolean") return String(value);
  if (value === null || value === undefined) return "null";
  if (typeof value !== "object") return refuse(`holds a ${typeof value}`);
  if (depth > MAX_NESTING_DEPTH) refuse(`holds itself, or is nested deeper than ${MAX_NESTING_DEPTH} levels`);
  const inner = (item: unknown): string => toJson(item, depth + 1, refuse);
  if (isIterable(value) && !(value instanceof Map)) return `[${Array.from(value, inner)}]`;
  if ("toJSON" in value && typeof value.toJSON === "function") return inner(value.toJSON());
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  return `{${entries.map(([key, item]) => `${JSON.stringify(String(key))}:${inner(item)}`)}}`;
}

function heldIn(value: unknown): number {
  if (typeof value === "number") return Number.isSafeInteger(value) ? Held.Integers : Held.Doubles;
  if (value instanceof Date) return Held.Dates;
  return value === null || value === undefined ? 0 : Held.Others;
}

/** Writes the rows out. A row is an object or a Map, or with `columns` an array. */
export async function spoolRows(
  rows: Iterable<unknown> | AsyncIterable<unknown>,
  options: ReadOptions,
  spool: Spool,
  signal?: AbortSignal,
): Promise<SpooledRows> {
  if (typeof rows !== "object" || rows === null || !(isIterable(rows) || Symbol.asyncIterator in rows)) {
    throw new InputError("BAD_OPTION", "The input must be a path, a list of paths or an iterable of rows");
  }
  const fields: SpooledRows["fields"] = new Map();
  const columns = nameList(options.columns);
  let count = 0;
  let text = "";
  const refuse = (reason: string): never => {
    throw new InputError("BAD_ROW", `Row ${count} of the input ${reason}`);
  };
  const entriesOf = (row: unknown): Iterable<[unknown, unknown]> => {
    if (typeof row !== "object" || row === null) return refuse("is not an object");
    if (row instanceof Map) return row;
    if (!Array.isArray(row)) return isIterable(row) ? refuse("is not a plain object") : Object.entries(row);
    if (row.length !== columns.length) refuse(`is an array, so \`columns\` must name its ${row.length} values`);
    return columns.map((name, index) => [name, row[index]]);
  };
  /** Returns whether a chunk is full. */
  const add = (row: unknown): boolean => {
    count++;
    let members = "";
    for (const [key, value] of entriesOf(row)) {
      const name = String(key);
      const field = fields.get(name) ?? { label: `${JSON.stringify(name)}:`, held: 0 };
      if (field.held === 0) fields.set(name, field);
      field.held |= heldIn(value);
      members += `${members && ","}${field.label}${toJson(value, 1, refuse)}`;
    }
    text += `{${members}}\n`;
    return text.length >= CHUNK_CHARACTERS;
  };
  const takeChunk = async (): Promise<Uint8Array> => {
    await new Promise(setImmediate);
    signal?.throwIfAborted();
    const chunk = Buffer.from(text);
    text = "";
    return chunk;
  };
  async function* chunks(): AsyncIterable<Uint8Array> {
    if (isIterable(rows)) {
      for (const row of rows) if (add(row)) yield await takeChunk();
    } else {
      for await (const row of rows) if (add(row) || signal?.aborted) yield await takeChunk();
    }
    yield await takeChunk();
  }
  return { file: await spool.add("rows", chunks()), fields };
}

export async function openRows(
  { file, fields }: SpooledRows,
  { columns, types, dateFormat }: ReadOptions,
  signal?: AbortSignal,
): Promise<Table> {
  const known = [...fields].flatMap(([name, { held }]) => {
    if (held === Held.Dates) return [[name, "timestamp"]];
    return (held & ~Held.Integers) === Held.Doubles ? [[name, "double"]] : [];
  });
  const options = {
    inputFormat: "jsonl",
    columns,
    types: Object.fromEntries([...known, ...typeEntries(types)]),
    dateFormat,
  };
  return openTable([file], options, storage, { signal });
}
