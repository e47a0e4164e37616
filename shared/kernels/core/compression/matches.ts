import { append } from "../bytes";

/** For each period below 16, the lanes that repeat a vector's first bytes with that period. */
const PATTERNS = memory.data(16 * 16, 16);
for (let lane = 16; lane < 16 * 16; lane++) store<u8>(PATTERNS + lane, (lane & 15) % (lane >> 4));

/**
 * Repeats `length` bytes from `offset` bytes back, which may run into the bytes being written, as LZ77 allows.
 * Writes up to 16 bytes too many.
 * @inline
 */
export function copyMatch(to: usize, offset: u32, length: u32): void {
  if (offset >= 16 || offset >= length) {
    append(to, to - offset, length);
    return;
  }
  const pattern = i8x16.swizzle(v128.load(to - offset), v128.load(PATTERNS + (offset << 4)));
  const stride = 15 - u32(load<u8>(PATTERNS + (offset << 4), 15));
  for (let done: u32 = 0; done < length; done += stride) v128.store(to + done, pattern);
}
