/** MD5 (RFC 1321). Each step waits for the last, so four rows are digested side by side, one in each lane. */
import { NULL_LENGTH } from "../../layout";
import { setSpan, spanAt } from "../bytes";

const LANES = 4;
const BLOCK_BYTES = 64;

const INITIAL_STATE = memory.data<u32>([0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476]);
const HEX_DIGITS = memory.data<u64>([0x3736353433323130, 0x6665646362613938]);
const LANE_NUMBERS = memory.data<u64>([0x0706050403020100, 0x0f0e0d0c0b0a0908]);

/** One block of each lane, and then the same with a vector for each of a block's 16 words. */
const BLOCKS = memory.data(LANES * BLOCK_BYTES, 16);
const WORDS = memory.data(LANES * BLOCK_BYTES, 16);
/** A vector for each of the four words of the state. */
const STATE = memory.data(64, 16);

/** After the text come one bit, zeros, and 8 bytes of its length in bits. @inline */
function blockCount(length: i32): i32 {
  return (length + 8) / BLOCK_BYTES + 1;
}

/** @inline */
function fillBlock(to: usize, start: usize, length: i32, block: i32): void {
  const lanes = v128.load(LANE_NUMBERS);
  for (let at = 0; at < BLOCK_BYTES; at += 16) {
    const offset = block * BLOCK_BYTES + at;
    const left = i8x16.splat(i8(max(min(length - offset, 16), -1)));
    const text = offset < length ? v128.and(v128.load(start + offset), i8x16.gt_s(left, lanes)) : i8x16.splat(0);
    v128.store(to + at, v128.or(text, i8x16.shl(i8x16.eq(left, lanes), 7)));
  }
  if (block == blockCount(length) - 1) store<u64>(to + BLOCK_BYTES - 8, u64(length) << 3);
}

/** Turns four vectors, `stride` bytes apart, from rows into columns. @inline */
function transpose(from: usize, stride: i32, to: usize): void {
  for (let half = 0; half < 2; half++) {
    const at = from + 8 * half;
    const upper = i32x4.shuffle(v128.load64_zero(at), v128.load64_zero(at + stride), 0, 4, 1, 5);
    const lower = i32x4.shuffle(v128.load64_zero(at + 2 * stride), v128.load64_zero(at + 3 * stride), 0, 4, 1, 5);
    v128.store(to + 32 * half, i64x2.shuffle(upper, lower, 0, 2));
    v128.store(to + 32 * half, i64x2.shuffle(upper, lower, 1, 3), 16);
  }
}

/** @inline */
function step(a: v128, b: v128, mixed: v128, word: i32, sine: usize, shift: i32): v128 {
  const sum = i32x4.add(i32x4.add(a, i32x4.add(v128.load(WORDS + ((word & 15) << 4)), v128.load32_splat(sine))), mixed);
  return i32x4.add(b, v128.or(i32x4.shl(sum, shift), i32x4.shr_u(sum, 32 - shift)));
}

/** Adds a block to the state of the lanes that are `active`. */
function compress(sines: usize, active: v128): void {
  let a = v128.load(STATE);
  let b = v128.load(STATE, 16);
  let c = v128.load(STATE, 32);
  let d = v128.load(STATE, 48);
  for (let i = 0; i < 16; i += 4, sines += 16) {
    a = step(a, b, v128.bitselect(c, d, b), i, sines, 7);
    d = step(d, a, v128.bitselect(b, c, a), i + 1, sines + 4, 12);
    c = step(c, d, v128.bitselect(a, b, d), i + 2, sines + 8, 17);
    b = step(b, c, v128.bitselect(d, a, c), i + 3, sines + 12, 22);
  }
  for (let i = 0; i < 16; i += 4, sines += 16) {
    a = step(a, b, v128.bitselect(b, c, d), 5 * i + 1, sines, 5);
    d = step(d, a, v128.bitselect(a, b, c), 5 * i + 6, sines + 4, 9);
    c = step(c, d, v128.bitselect(d, a, b), 5 * i + 11, sines + 8, 14);
    b = step(b, c, v128.bitselect(c, d, a), 5 * i, sines + 12, 20);
  }
  for (let i = 0; i < 16; i += 4, sines += 16) {
    a = step(a, b, v128.xor(b, v128.xor(c, d)), 3 * i + 5, sines, 4);
    d = step(d, a, v128.xor(a, v128.xor(b, c)), 3 * i + 8, sines + 4, 11);
    c = step(c, d, v128.xor(d, v128.xor(a, b)), 3 * i + 11, sines + 8, 16);
    b = step(b, c, v128.xor(c, v128.xor(d, a)), 3 * i + 14, sines + 12, 23);
  }
  for (let i = 0; i < 16; i += 4, sines += 16) {
    a = step(a, b, v128.xor(c, v128.or(b, v128.not(d))), 7 * i, sines, 6);
    d = step(d, a, v128.xor(b, v128.or(a, v128.not(c))), 7 * i + 7, sines + 4, 10);
    c = step(c, d, v128.xor(a, v128.or(d, v128.not(b))), 7 * i + 14, sines + 8, 15);
    b = step(b, c, v128.xor(d, v128.or(c, v128.not(a))), 7 * i + 5, sines + 12, 21);
  }
  v128.store(STATE, i32x4.add(v128.load(STATE), v128.and(a, active)));
  v128.store(STATE, i32x4.add(v128.load(STATE, 16), v128.and(b, active)), 16);
  v128.store(STATE, i32x4.add(v128.load(STATE, 32), v128.and(c, active)), 32);
  v128.store(STATE, i32x4.add(v128.load(STATE, 48), v128.and(d, active)), 48);
}

/** @inline */
function writeHex(to: usize, bytes: v128): void {
  const high = i8x16.swizzle(v128.load(HEX_DIGITS), i8x16.shr_u(bytes, 4));
  const low = i8x16.swizzle(v128.load(HEX_DIGITS), v128.and(bytes, i8x16.splat(15)));
  v128.store(to, i8x16.shuffle(high, low, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
  v128.store(to, i8x16.shuffle(high, low, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31), 16);
}

/** Writes 32 hexadecimal digits for each row. `sines` are the algorithm's 64 constants. */
export function digestMd5(spans: usize, rows: i32, sines: usize, data: usize, to: usize): void {
  const counts = memory.data(4 * LANES, 16);
  for (let first = 0; first < rows; first += LANES) {
    const lanes = min(rows - first, LANES);
    for (let word = 0; word < 4; word++) v128.store(STATE + 16 * word, v128.load32_splat(INITIAL_STATE + 4 * word));
    for (let block = 0, most = 1; block < most; block++) {
      for (let lane = 0; lane < lanes; lane++) {
        const cell = spanAt(spans, first + lane);
        fillBlock(BLOCKS + lane * BLOCK_BYTES, cell.start, cell.length, block);
        store<i32>(counts + 4 * lane, blockCount(cell.length));
        most = max(most, blockCount(cell.length));
      }
      for (let at = 0; at < BLOCK_BYTES; at += 16) transpose(BLOCKS + at, BLOCK_BYTES, WORDS + LANES * at);
      compress(sines, i32x4.gt_s(v128.load(counts), i32x4.splat(block)));
    }
    transpose(STATE, 16, WORDS);
    for (let lane = 0, row = first; lane < lanes; lane++, row++) {
      writeHex(data + 32 * row, v128.load(WORDS + 16 * lane));
      setSpan(to, row, data + 32 * row, spanAt(spans, row).length < 0 ? NULL_LENGTH : 32);
    }
  }
}
