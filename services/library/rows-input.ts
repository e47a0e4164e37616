import { InputError } from "../../shared/model/errors.js";
import type { ReadOptions } from "../../shared/model/options.js";
import type { Table } from "../../shared/model/table.js";
import type { Spool } from "../../shared/runtime/spool.js";

export async function openRows(
  _rows: Iterable<object> | AsyncIterable<object>,
  _options: ReadOptions,
  _spool: Spool,
  _signal?: AbortSignal,
): Promise<Table> {
  throw new InputError("BAD_OPTION", "Rows as input are not available");
}
