/** A mapper's sort buffer: records are appended, swept, sorted, cut to the limit, and dealt out to partitions. */
import { addRow, BlockBuilder, RowView } from "./block";
import { append, compareBytes, Growable, hashBytes, intAt, leadingWord, spanAt } from "./bytes";
import { Cutoffs, cutoffAt, forgetLastKeys, setLastKey } from "./cutoffs.kernel";
import { isGroupFull, Ranker, rankNext } from "./ranker.kernel";
import { DROPPED, endOf, entryAt, keyOf, NO_GROUP, Record, sortEntries } from "./sort";

const view = changetype<RowView>(memory.data(offsetof<RowView>()));

export function recordOverhead(): i32 {
  return i32(offsetof<Record>());
}

/** Returns the new end of the buffer. `ids` and `prefixes` are 0 for rows that no cut-off watches. */
export function appendRecords(
  to: usize,
  groups: usize,
  orders: usize,
  positions: usize,
  lines: usize,
  ids: usize,
  prefixes: usize,
  rows: i32,
): usize {
  for (let row = 0; row < rows; row++) {
    const record = changetype<Record>(to);
    const key = keyOf(record);
    record.group = ids ? intAt(ids, row) : NO_GROUP;
    if (ids) record.prefix = cutoffAt(prefixes, row);
    to = append(key, spanAt(groups, row).start, spanAt(groups, row).length);
    record.groupBytes = i32(to - key);
    to = append(to, spanAt(orders, row).start, spanAt(orders, row).length);
    record.tieBytes = i32(to - key);
    to = append(to, spanAt(positions, row).start, spanAt(positions, row).length);
    record.keyBytes = i32(to - key);
    record.lineBytes = spanAt(lines, row).length;
    to = append(to, spanAt(lines, row).start, record.lineBytes);
  }
  return to;
}

/** Closes up the records that are dropped or now trail their cut-off. Writes the count left, and returns the new end. */
export function sweepRecords(start: usize, end: usize, cutoffs: Cutoffs, count: usize): usize {
  const limits = cutoffs.prefixes.start;
  let to = start;
  let kept = 0;
  for (let at = start; at < end; ) {
    const record = changetype<Record>(at);
    const bytes = endOf(record) - at;
    const group = record.group;
    if (group == NO_GROUP || (group != DROPPED && record.prefix <= cutoffAt(limits, group))) {
      // A record is longer than a vector, so a gap leaves room for the copy to run over.
      if (to != at) append(to, at, i32(bytes));
      to += bytes;
      kept++;
    }
    at += bytes;
  }
  store<i32>(count, kept);
  return to;
}

/** Fills `entries` with the records in key order. It needs room for twice their number. */
export function sortRecords(start: usize, count: i32, entries: usize): void {
  for (let index = 0, at = start; index < count; index++) {
    const record = changetype<Record>(at);
    const entry = entryAt(entries, index);
    entry.word = leadingWord(keyOf(record), record.keyBytes);
    entry.record = record;
    entry.partition = 0;
    at = endOf(record);
  }
  const stack = Growable.create();
  sortEntries(entries, count, changetype<usize>(entryAt(entries, count)), stack);
  stack.destroy();
}

/** Marks the sorted records that are past the limit. With `cutoffs`, notes each full group's last key there. */
export function cutRecords(entries: usize, count: i32, ranker: Ranker, cutoffs: Cutoffs): void {
  const takesNotes = changetype<usize>(cutoffs) != 0;
  if (takesNotes) forgetLastKeys(cutoffs);
  ranker.groupBytes = -1;
  for (let index = 0; index < count; index++) {
    const record = entryAt(entries, index).record;
    const groupBytes = record.groupBytes;
    if (!rankNext(ranker, keyOf(record), groupBytes, record.tieBytes)) {
      record.group = entryAt(entries, index).partition = DROPPED;
    } else if (takesNotes && record.group >= 0 && isGroupFull(ranker)) {
      const order = keyOf(record) + groupBytes;
      setLastKey(
        cutoffs,
        record.group,
        record.prefix,
        order,
        record.tieBytes - groupBytes,
        record.keyBytes - groupBytes,
      );
    }
  }
}

/** @inline */
export function partitionOf(group: usize, groupBytes: i32, partitions: i32): i32 {
  return i32(((hashBytes(group, groupBytes) >> 32) * u64(partitions)) >> 32);
}

/**
 * Copies the entries that are not dropped to `to`, by hash partition and still in key order within each. `ends` gets
 * the end of each partition there.
 */
export function dealByHash(entries: usize, count: i32, partitions: i32, to: usize, ends: usize): void {
  memory.fill(ends, 0, (partitions + 1) << 2);
  for (let index = 0; index < count; index++) {
    const entry = entryAt(entries, index);
    if (entry.partition == DROPPED) continue;
    entry.partition = partitionOf(keyOf(entry.record), entry.record.groupBytes, partitions);
    store<i32>(ends + (entry.partition << 2), intAt(ends, entry.partition + 1) + 1, 4);
  }
  for (let partition = 1; partition < partitions; partition++) {
    store<i32>(ends + (partition << 2), intAt(ends, partition) + intAt(ends, partition - 1));
  }
  for (let index = 0; index < count; index++) {
    const partition = entryAt(entries, index).partition;
    if (partition == DROPPED) continue;
    const place = intAt(ends, partition);
    v128.store(changetype<usize>(entryAt(to, place)), v128.load(changetype<usize>(entryAt(entries, index))));
    store<i32>(ends + (partition << 2), place + 1);
  }
}

/** The number of sorted entries whose keys come before `key`. */
export function countBefore(entries: usize, count: i32, key: usize, keyBytes: i32): i32 {
  let low = 0;
  while (low < count) {
    const middle = (low + count) >> 1;
    const record = entryAt(entries, middle).record;
    if (compareBytes(keyOf(record), record.keyBytes, key, keyBytes) < 0) low = middle + 1;
    else count = middle;
  }
  return low;
}

/** The number of entries, not dropped, in the group with the given key. */
export function countGroup(entries: usize, count: i32, group: usize, groupBytes: i32): i32 {
  let rows = 0;
  for (let index = countBefore(entries, count, group, groupBytes); index < count; index++) {
    const entry = entryAt(entries, index);
    if (compareBytes(keyOf(entry.record), entry.record.groupBytes, group, groupBytes)) break;
    rows += i32(entry.partition != DROPPED);
  }
  return rows;
}

/** Adds entries `first..end` to a block until it is full, and returns the first one left. */
export function emitRecords(block: BlockBuilder, entries: usize, first: i32, end: i32): i32 {
  for (let index = first; index < end; index++) {
    if (entryAt(entries, index).partition == DROPPED) continue;
    const record = entryAt(entries, index).record;
    view.key = keyOf(record);
    view.keyBytes = record.keyBytes;
    view.groupBytes = record.groupBytes;
    view.tieBytes = record.tieBytes;
    view.line = view.key + record.keyBytes;
    view.lineBytes = record.lineBytes;
    if (addRow(block, view, 0)) return index + 1;
  }
  return end;
}
