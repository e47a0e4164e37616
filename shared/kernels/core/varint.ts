import { byteAt } from "./bytes";

/** Where the number that `readVarint` last read ends. */
export let varintEnd: usize = 0;

/** Reads at most 10 bytes. @inline */
export function readVarint(from: usize): u64 {
  let value: u64 = 0;
  for (let shift: u64 = 0; shift < 70; shift += 7) {
    const byte = byteAt(from++);
    value |= u64(byte & 0x7f) << shift;
    if (byte < 0x80) break;
  }
  varintEnd = from;
  return value;
}

/** @inline */
export function readZigzag(from: usize): i64 {
  const value = readVarint(from);
  return i64(value >> 1) ^ -i64(value & 1);
}

/** @inline */
export function writeVarint(to: usize, value: u32): usize {
  for (; value >= 0x80; value >>= 7) store<u8>(to++, value | 0x80);
  store<u8>(to, value);
  return to + 1;
}

/** At least 57 bits from a bit's position on, lowest first. @inline */
export function bitsAt(start: usize, position: u32): u64 {
  return load<u64>(start + (position >> 3)) >> u64(position & 7);
}
