/** Snappy's raw format: the size, then elements that each copy literal bytes or earlier output. */
import { append, byteAt, commonLength, intAt, setInt } from "../bytes";
import { readVarint, varintEnd, writeVarint } from "../varint";
import { copyMatch } from "./matches";

enum Element {
  Literal,
  ShortCopy,
  Copy,
  FarCopy,
}

/** A literal's tag holds its length up to this, and past it the count of the bytes that do. */
const MAX_TAG_LITERAL: u32 = 60;
/** Further back than any output reaches. */
const UNREACHABLE: u32 = 1 << 30;

/** What a tag says, for the quick loop. */
@unmanaged
class Tag {
  length: u32;
  /** The part of the next four bytes that belongs to the offset. */
  offsetMask: u32;
  /** Added to that. For a literal it passes the loop's checks, and for an element that is not for the loop it fails them. */
  offsetBase: u32;
  /** All ones, or 0 for a copy. */
  ifLiteral: u32;
}

const TAGS = memory.data(256 << 4, 16);

function tagAt(code: u32): Tag {
  return changetype<Tag>(TAGS + (code << 4));
}

function lengthOf(code: u32): u32 {
  return (code & 3) == Element.ShortCopy ? ((code >> 2) & 7) + 4 : (code >> 2) + 1;
}

for (let code = 0; code < 256; code++) {
  const tag = tagAt(code);
  const element = code & 3;
  tag.length = lengthOf(code);
  tag.ifLiteral = element == Element.Literal ? u32.MAX_VALUE : 0;
  tag.offsetMask = element == Element.FarCopy ? 0 : (1 << (element << 3)) - 1;
  tag.offsetBase = element == Element.Literal ? tag.length : element == Element.ShortCopy ? (code >> 5) << 8 : 0;
  if (tag.length > 16 || element == Element.FarCopy) tag.offsetBase = UNREACHABLE;
}

const STRETCH_BYTES: usize = 1024;
/** For each byte of a stretch of input, the size of the element that would start there, if it is a short one. */
const SIZES = memory.data(1024, 16);
const SIZE_VECTORS = memory.data<u64>(
  [0x0303030303030303, 0x0303030303030303, 0x0101010101010101, 0x0101010101010101],
  16,
);

/** @inline */
function measureElements(from: usize, count: usize): void {
  const threes = v128.load(SIZE_VECTORS);
  const ones = v128.load(SIZE_VECTORS, 16);
  for (let at: usize = 0; at < count; at += 16) {
    const codes = v128.load(from + at);
    const elements = v128.and(codes, threes);
    const literalBytes = v128.and(i8x16.add(i8x16.shr_u(codes, 2), ones), i8x16.lt_s(elements, ones));
    v128.store(at, i8x16.add(i8x16.add(elements, ones), literalBytes), SIZES);
  }
}

/**
 * Whether the input was sound and gave exactly `size` bytes.
 *
 * Columns compress to very short elements, in no order that a processor could predict. So one that fits a vector takes
 * the same path whether it is a literal or a copy, with masks in the place of branches. What then limits the speed is
 * that each element's start depends on the one before, and measuring them beforehand makes that a single load.
 */
export function decompressSnappy(from: usize, inputBytes: i32, start: usize, size: u32): bool {
  const end = from + inputBytes;
  if (readVarint(from) != u64(size)) return false;
  from = varintEnd;
  let written: u32 = 0;
  while (from < end && written < size) {
    const count = min(end - from, STRETCH_BYTES);
    measureElements(from, count);
    let at: usize = 0;
    while (at < count && written < size) {
      const input = from + at;
      const code = u32(byteAt(input));
      const tag = tagAt(code);
      const to = start + written;
      let length = tag.length;
      let offset = (load<u32>(input, 1) & tag.offsetMask) + tag.offsetBase;
      if (offset >= length && offset <= written) {
        const match = to - offset;
        v128.store(to, v128.load(match ^ ((match ^ (input + 1)) & tag.ifLiteral)));
        at += load<u8>(at, SIZES);
      } else if ((code & 3) == Element.Literal) {
        const extra = length > MAX_TAG_LITERAL ? length - MAX_TAG_LITERAL : 0;
        if (extra) length = (load<u32>(input, 1) & (u32.MAX_VALUE >> (32 - 8 * extra))) + 1;
        if (length - 1 >= size - written || input + 1 + extra + length > end) return false;
        append(to, input + 1 + extra, length);
        at += 1 + extra + length;
      } else {
        const element = code & 3;
        if (element != Element.ShortCopy) offset = element == Element.Copy ? load<u16>(input, 1) : load<u32>(input, 1);
        if (offset - 1 >= written) return false;
        copyMatch(to, offset, length);
        at += 1 + (1 << (element - 1));
      }
      written += length;
    }
    from += at;
  }
  return from == end && written == size;
}

const HASH_BITS = 14;
const MAX_OFFSET = 0xffff;
const MAX_COPY_BYTES = 64;

/** @inline */
function writeLiteral(to: usize, from: usize, length: u32): usize {
  if (length == 0) return to;
  const isLong = length > MAX_TAG_LITERAL;
  store<u8>(to, (isLong ? MAX_TAG_LITERAL + 3 : length - 1) << 2);
  store<u32>(to, length - 1, 1);
  return append(to + (isLong ? 5 : 1), from, length);
}

/** Returns the end of the output, which needs `roomFor.snappy`. It works in a `table` of `roomFor.snappyTable`. */
export function compressSnappy(start: usize, size: i32, table: usize, to: usize): usize {
  memory.fill(table, 0, 4 << HASH_BITS);
  to = writeVarint(to, size);
  let pending = 0;
  for (let at = 1; at + 4 <= size; ) {
    const word = load<u32>(start + at);
    const slot = (word * 0x9e3779b1) >> (32 - HASH_BITS);
    const offset = at - intAt(table, slot);
    setInt(table, slot, at);
    if (offset > MAX_OFFSET || load<u32>(start + at - offset) != word) {
      // The longer nothing has matched, the less is tried, so that random bytes pass quickly.
      at += 1 + ((at - pending) >> 5);
      continue;
    }
    to = writeLiteral(to, start + pending, at - pending);
    const room = min(size - at, MAX_COPY_BYTES);
    const length = min(commonLength(start + at, start + at - offset, room), room);
    const isShort = length < 12 && offset < 2048;
    const short = Element.ShortCopy | ((length - 4) << 2) | ((offset >> 8) << 5);
    store<u32>(to, (isShort ? short : Element.Copy | ((length - 1) << 2)) | (offset << 8));
    to += 3 - usize(isShort);
    pending = at += length;
  }
  return writeLiteral(to, start + pending, size - pending);
}
