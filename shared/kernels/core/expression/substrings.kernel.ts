/** String functions that need no copy. They count UTF-8 characters. */
import { NULL_LENGTH, NULL_SCALE } from "../../layout";
import { byteAt, laneMask, setSpan, spanAt } from "../bytes";

/** Every byte but those from 0x80 to 0xbf starts a character. @inline */
function countCharacters(start: usize, length: i32): i32 {
  let count = 0;
  for (let done = 0; done < length; done += 16) {
    count += popcnt(i8x16.bitmask(i8x16.gt_s(v128.load(start + done), i8x16.splat(-65))) & laneMask(length - done));
  }
  return count;
}

/** @inline */
export function nextCharacter(at: usize, end: usize): usize {
  do at++;
  while (at < end && (byteAt(at) & 0xc0) == 0x80);
  return at;
}

function skipCharacters(at: usize, end: usize, count: i32): usize {
  for (; count > 0 && at < end; count--) at = nextCharacter(at, end);
  return at;
}

export function measureSpans(spans: usize, rows: i32, values: usize, scales: usize): void {
  for (let row = 0; row < rows; row++) {
    const cell = spanAt(spans, row);
    store<i64>(values + (row << 3), countCharacters(cell.start, cell.length));
    store<u8>(scales + row, cell.length < 0 ? NULL_SCALE : 0);
  }
}

/** Hive's `substr`: a place counts from 1, or back from the end, and 0 is 1. With no `lengths`, it takes the rest. */
export function takeSubstrings(
  spans: usize,
  places: usize,
  placeNulls: usize,
  lengths: usize,
  lengthNulls: usize,
  rows: i32,
  to: usize,
): void {
  for (let row = 0; row < rows; row++) {
    const start = spanAt(spans, row).start;
    const size = spanAt(spans, row).length;
    if (size < 0 || byteAt(placeNulls + row) || (lengths && byteAt(lengthNulls + row))) {
      setSpan(to, row, start, NULL_LENGTH);
      continue;
    }
    const count = countCharacters(start, size);
    const place = i32(load<f64>(places + (row << 3)));
    const first = place > 0 ? place - 1 : place < 0 ? count + place : 0;
    const taken = first < 0 ? 0 : min(lengths ? i32(load<f64>(lengths + (row << 3))) : count, count - first);
    if (taken <= 0) {
      setSpan(to, row, start, 0);
    } else if (count == size) {
      setSpan(to, row, start + first, taken);
    } else {
      const from = skipCharacters(start, start + size, first);
      setSpan(to, row, from, i32(skipCharacters(from, start + size, taken) - from));
    }
  }
}

/** Makes NULL each row of `to` that is NULL in `from`. */
export function spreadNulls(from: usize, rows: i32, to: usize): void {
  for (let row = 0; row < rows; row++) if (spanAt(from, row).length < 0) spanAt(to, row).length = NULL_LENGTH;
}

export function longestSpan(spans: usize, rows: i32): i32 {
  let longest = 0;
  for (let row = 0; row < rows; row++) longest = max(longest, spanAt(spans, row).length);
  return longest;
}
