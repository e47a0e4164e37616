/**
 * A key as 16 bytes that one instruction can compare. A key of up to 15 bytes is its own tag. A longer one's tag is its
 * hash, its length and its place in a table's store of long keys.
 */
import { Span } from "../bytes";

export const MAX_SHORT_BYTES = 15;
export const TAG_BYTES = 16;
export const LONG_MARK: u64 = u64(0xfe) << 56;

@unmanaged
export class Tag {
  /** The first 8 bytes of a short key. For a long one, its hash (low half) and its offset. */
  low: u64;
  /** The next 7 bytes, then the length plus 1, so that NULL is 0. For a long key, its length and LONG_MARK. */
  high: u64;
}

export function tagAt(tags: usize, index: i32): Tag {
  return changetype<Tag>(tags + (index << 4));
}

/** For each length from NULL to 16, a mask of the bytes that count, then a vector with the length's code in its last byte. */
const MASKS = memory.data(18 * 32, 16);
for (let code = 1; code <= MAX_SHORT_BYTES + 1; code++) {
  memory.fill(MASKS + code * 32, 0xff, code - 1);
  store<u8>(MASKS + code * 32 + 31, code);
}
store<u64>(MASKS + (MAX_SHORT_BYTES + 2) * 32 + 24, LONG_MARK);

/** Any long key gets a bare LONG_MARK, which is no key's tag. @inline */
export function shortTag(key: Span): v128 {
  const masks = MASKS + ((min(key.length, MAX_SHORT_BYTES + 1) + 1) << 5);
  return v128.or(v128.and(v128.load(key.start), v128.load(masks)), v128.load(masks, 16));
}

/** @inline */
export function shortHash(low: u64, high: u64): u32 {
  const folded = low * 0x9e3779b97f4a7c15 + high;
  return u32(((folded ^ (folded >> 32)) * 0x9e3779b97f4a7c15) >> 32);
}

/** Four odd multipliers, for `longHash`. */
export const LONG_HASH_FACTORS = memory.data<u32>([0x9e3779b1, 0x85ebca77, 0xc2b2ae3d, 0x27d4eb2f]);

/** @inline */
function absorb(state: v128, block: usize, factors: v128): v128 {
  const product = i32x4.mul(v128.xor(state, v128.load(block)), factors);
  return v128.xor(product, i32x4.shr_u(product, 15));
}

/**
 * A long key's last block overlaps the one before it. This is not `hashBytes`, which picks partitions: a partition's keys
 * agree on that, and would crowd into few slots.
 * @inline
 */
export function longHash(key: usize, length: i32, factors: v128): u32 {
  const last = key + length - 16;
  let state = i32x4.splat(length);
  for (let block = key; block < last; block += 16) state = absorb(state, block, factors);
  state = absorb(i32x4.mul(state, factors), last, factors);
  return shortHash(i64x2.extract_lane(state, 0), i64x2.extract_lane(state, 1));
}

/** Whether two long keys of one length are equal, with no branch on their bytes. @inline */
export function areLongKeysEqual(a: usize, b: usize, length: i32): bool {
  const last = length - 16;
  let differing = v128.xor(v128.load(a + last), v128.load(b + last));
  for (let done = 0; done < last; done += 16)
    differing = v128.or(differing, v128.xor(v128.load(a + done), v128.load(b + done)));
  return !v128.any_true(differing);
}

/** @inline */
export function hashOf(tag: Tag): u32 {
  return tag.high >= LONG_MARK ? u32(tag.low) : shortHash(tag.low, tag.high);
}
