/**
 * A radix sort of records by their keys, most significant bits first.
 *
 * Entries hold 8 bytes of key beside the record's address, so most passes never touch the records. Each pass starts at
 * the first bit that differs within its range, so a shared prefix costs one scan. Entries that agree on all 8 bytes load
 * the next 8. Ranges wait on an explicit stack, since long keys would overflow a recursive sort.
 */
import { compareBytes, Growable, intAt, leadingWord, setInt } from "./bytes";

/** A row in a sort buffer. Its key and then its line follow it. */
@unmanaged
export class Record {
  prefix: u64;
  /** The group's id in the cut-offs, NO_GROUP or DROPPED. */
  group: i32;
  keyBytes: i32;
  groupBytes: i32;
  tieBytes: i32;
  lineBytes: i32;
}

export const NO_GROUP = -1;
export const DROPPED = -2;

export function keyOf(record: Record): usize {
  return changetype<usize>(record) + offsetof<Record>();
}

export function endOf(record: Record): usize {
  return keyOf(record) + record.keyBytes + record.lineBytes;
}

@unmanaged
export class Entry {
  word: u64;
  record: Record;
  /** Once sorted, the row's partition, or DROPPED. */
  partition: i32;
}

export const ENTRY_BYTES = 16;

export function entryAt(entries: usize, index: i32): Entry {
  return changetype<Entry>(entries + index * ENTRY_BYTES);
}

const SMALL_RANGE = 24;
const MAX_RADIX_BITS = 11;
const counts = memory.data(4 << MAX_RADIX_BITS);

/** @inline */
function precedes(word: u64, record: Record, other: Entry, depth: i32): bool {
  if (word != other.word) return word < other.word;
  const rival = other.record;
  const sign = compareBytes(
    keyOf(record) + depth,
    record.keyBytes - depth,
    keyOf(rival) + depth,
    rival.keyBytes - depth,
  );
  return sign < 0;
}

function insertionSort(start: usize, end: usize, depth: i32): void {
  for (let next = start + ENTRY_BYTES; next < end; next += ENTRY_BYTES) {
    const moving = v128.load(next);
    const word = changetype<Entry>(next).word;
    const record = changetype<Entry>(next).record;
    let hole = next;
    for (; hole > start; hole -= ENTRY_BYTES) {
      if (!precedes(word, record, changetype<Entry>(hole - ENTRY_BYTES), depth)) break;
      v128.store(hole, v128.load(hole - ENTRY_BYTES));
    }
    v128.store(hole, moving);
  }
}

/** Loads the 8 bytes at `depth` into each entry. Returns false if every key has ended by then. */
function loadWords(start: usize, end: usize, depth: i32): bool {
  let longest = 0;
  for (let at = start; at < end; at += ENTRY_BYTES) {
    const entry = changetype<Entry>(at);
    const keyBytes = entry.record.keyBytes;
    longest = max(longest, keyBytes);
    entry.word = leadingWord(keyOf(entry.record) + min(depth, keyBytes), keyBytes - depth);
  }
  return longest > depth;
}

function differingBits(start: usize, end: usize): u64 {
  const first = changetype<Entry>(start).word;
  let bits: u64 = 0;
  for (let at = start; at < end; at += ENTRY_BYTES) bits |= changetype<Entry>(at).word ^ first;
  return bits;
}

/** Sorts entries whose words hold the first 8 bytes of their keys. `spare` has room for as many. Stable. */
export function sortEntries(entries: usize, count: i32, spare: usize, stack: Growable): void {
  let waiting = 0;
  let start = entries;
  let end = entries + count * ENTRY_BYTES;
  let depth = 0;
  while (true) {
    const size = i32(end - start) / ENTRY_BYTES;
    let differing = differingBits(start, end);
    while (!differing && size > 1 && loadWords(start, end, depth + 8)) {
      depth += 8;
      differing = differingBits(start, end);
    }
    if (size <= SMALL_RANGE) {
      if (differing) insertionSort(start, end, depth);
    } else if (differing) {
      const bits = min(31 - clz(size), MAX_RADIX_BITS);
      const shift = u64(max(64 - i32(clz(differing)) - bits, 0));
      const mask = (1 << bits) - 1;
      memory.fill(counts, 0, 4 << bits);
      for (let at = start; at < end; at += ENTRY_BYTES) {
        const digit = i32(changetype<Entry>(at).word >> shift) & mask;
        setInt(counts, digit, intAt(counts, digit) + ENTRY_BYTES);
      }
      const ranges = stack.reserve((waiting + (3 << bits)) << 2);
      let offset = 0;
      for (let digit = 0; digit <= mask; digit++) {
        const bytes = intAt(counts, digit);
        setInt(counts, digit, offset);
        setInt(ranges, waiting, i32(start) + offset);
        offset += bytes;
        setInt(ranges, waiting + 1, i32(start) + offset);
        setInt(ranges, waiting + 2, depth);
        waiting += bytes > ENTRY_BYTES ? 3 : 0;
      }
      for (let at = start; at < end; at += ENTRY_BYTES) {
        const digit = i32(changetype<Entry>(at).word >> shift) & mask;
        const to = intAt(counts, digit);
        v128.store(spare + to, v128.load(at));
        setInt(counts, digit, to + ENTRY_BYTES);
      }
      memory.copy(start, spare, end - start);
    }
    if (!waiting) return;
    waiting -= 3;
    start = intAt(stack.start, waiting);
    end = intAt(stack.start, waiting + 1);
    depth = intAt(stack.start, waiting + 2);
  }
}
