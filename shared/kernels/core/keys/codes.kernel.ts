/**
 * Keys that are small numbers already need no hashing: an array, the memo, holds the group id of each such code.
 * A Parquet dictionary gives codes, and so do keys that are a few digits.
 */

import { intAt, setInt, spanAt } from "../bytes";
import { DIGIT_VECTORS, joinDigits, RIGHT_ALIGN } from "../values/digits";

const MAX_DIGITS = 7;
const NOT_A_CODE = 1 << 30;

/**
 * For each length from NULL to too long: a shuffle that moves the digits to the end of 8 bytes, then the first code of
 * that length. Counting the shorter keys first keeps `7` and `007` apart.
 */
const LENGTHS = memory.data((MAX_DIGITS + 3) * 16, 16);
for (let length = -1, firstCode = 0; length <= MAX_DIGITS + 1; length++) {
  const entry = LENGTHS + (length + 1) * 16;
  for (let place = 0; place < 8; place++) store<u8>(entry + place, place < 8 - length ? 0x80 : place + length - 8);
  store<i32>(entry, length < 0 ? -1 : length > MAX_DIGITS ? NOT_A_CODE : firstCode, 8);
  if (length >= 0) firstCode = firstCode * 10 + 1;
}

/**
 * Writes a code for each key, or -1 for NULL, two rows at a time. Returns a bound above all codes, or NOT_A_CODE or
 * more unless every key is a few digits. `rows` must not be 0.
 */
export function digitCodes(keys: usize, rows: i32, to: usize): i32 {
  const secondHalf = v128.load(RIGHT_ALIGN, 16);
  const zeros = v128.load(DIGIT_VECTORS);
  const nines = v128.load(DIGIT_VECTORS, 16);
  const pairWeights = v128.load(DIGIT_VECTORS, 48);
  const fourWeights = v128.load(DIGIT_VECTORS, 64);
  const eightWeights = v128.load(DIGIT_VECTORS, 80);
  let strays = i64x2.splat(0);
  let largest = i64x2.splat(0);
  for (let row = 0; row < rows; row += 2) {
    const first = spanAt(keys, row);
    const second = spanAt(keys, row + i32(row + 1 < rows));
    const firstEntry = v128.load(LENGTHS + (min(first.length, MAX_DIGITS + 1) << 4) + 16);
    const secondEntry = v128.load(LENGTHS + (min(second.length, MAX_DIGITS + 1) << 4) + 16);
    const text = v128.load64_lane(second.start, v128.load64_zero(first.start), 1);
    const shuffle = v128.or(i64x2.shuffle(firstEntry, secondEntry, 0, 2), secondHalf);
    const digits = i8x16.swizzle(i8x16.sub(text, zeros), shuffle);
    strays = v128.or(strays, i8x16.sub_sat_u(digits, nines));
    const values = joinDigits(digits, pairWeights, fourWeights, eightWeights);
    const codes = i32x4.add(values, i32x4.shuffle(firstEntry, secondEntry, 2, 6, 3, 7));
    largest = i32x4.max_s(largest, codes);
    v128.store64_lane(to + (row << 2), codes, 0);
  }
  return v128.any_true(strays) ? NOT_A_CODE : max(i32x4.extract_lane(largest, 0), i32x4.extract_lane(largest, 1)) + 1;
}

/** Writes each code's entry of `memo`, and returns whether all were known. It has an entry from -1 on, negative if not. */
export function recallCodes(memo: usize, codes: usize, rows: i32, ids: usize): bool {
  let all = 0;
  for (let row = 0; row < rows; row++) {
    const id = intAt(memo, intAt(codes, row));
    setInt(ids, row, id);
    all |= id;
  }
  return all >= 0;
}

/** Lists the first row of each code that `memo` has not met, and marks those codes as met. */
export function findNewCodes(memo: usize, codes: usize, rows: i32, to: usize): i32 {
  let count = 0;
  for (let row = 0; row < rows; row++) {
    if (intAt(memo, intAt(codes, row)) >= 0) continue;
    setInt(memo, intAt(codes, row), 0);
    setInt(to, count++, row);
  }
  return count;
}

/** Records the group id of each listed row under its code. */
export function rememberCodes(memo: usize, codes: usize, rows: usize, count: i32, ids: usize): void {
  for (let item = 0; item < count; item++) setInt(memo, intAt(codes, intAt(rows, item)), intAt(ids, item));
}
