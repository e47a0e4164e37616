/**
 * A key as 16 bytes that one instruction can compare. A key of up to 15 bytes is its own tag. A longer one's tag is its
 * hash, its length and its place in a table's store of long keys.
 */
import { hashBytes, mix, Span } from "../bytes";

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

/** The top of `hashBytes` picks partitions, so a partition's keys agree on it and would crowd into few slots. @inline */
export function longHash(key: usize, length: i32): u32 {
  return u32(mix(hashBytes(key, length)) >> 32);
}

/** @inline */
export function hashOf(tag: Tag): u32 {
  return tag.high >= LONG_MARK ? u32(tag.low) : shortHash(tag.low, tag.high);
}
