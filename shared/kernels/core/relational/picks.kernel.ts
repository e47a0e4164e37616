/** Reads a sort buffer whose records' groups are group ids, of 8 big-endian bytes each. */
import { intAt, loadBigEndian, setInt, setSpan } from "../bytes";
import { DROPPED, entryAt, keyOf, Record } from "../shuffle/sort";

function recordAt(records: usize, index: i32): Record {
  return changetype<Record>(intAt(records, index));
}

/**
 * Lists the sorted records that are not dropped, and in `starts` where each group's begin, with their end after the last.
 * Returns the most bytes of lines that any group has.
 */
export function listPicks(entries: usize, count: i32, groups: i32, records: usize, starts: usize): f64 {
  let listed = 0;
  let started = 0;
  let bytes: i64 = 0;
  let most: i64 = 0;
  for (let index = 0; index < count; index++) {
    const record = entryAt(entries, index).record;
    if (record.group == DROPPED) continue;
    for (const id = i32(loadBigEndian(keyOf(record))); started <= id; bytes = 0) setInt(starts, started++, listed);
    setInt(records, listed++, i32(changetype<usize>(record)));
    bytes += record.lineBytes;
    most = max(most, bytes);
  }
  while (started <= groups) setInt(starts, started++, listed);
  return f64(most);
}

/** Points at the four parts of each listed record. */
export function readPicks(
  records: usize,
  rows: i32,
  groups: usize,
  orders: usize,
  positions: usize,
  lines: usize,
): void {
  for (let row = 0; row < rows; row++) {
    const record = recordAt(records, row);
    const key = keyOf(record);
    setSpan(groups, row, key, record.groupBytes);
    setSpan(orders, row, key + record.groupBytes, record.tieBytes - record.groupBytes);
    setSpan(positions, row, key + record.tieBytes, record.keyBytes - record.tieBytes);
    setSpan(lines, row, key + record.keyBytes, record.lineBytes);
  }
}

/** Drops each listed record but the first with its id, given that ids count up from `nextId` in order of first sight. */
export function dropRepeatedPicks(records: usize, ids: usize, rows: i32, nextId: i32): void {
  for (let row = 0; row < rows; row++) {
    if (intAt(ids, row) == nextId) nextId++;
    else recordAt(records, row).group = DROPPED;
  }
}
