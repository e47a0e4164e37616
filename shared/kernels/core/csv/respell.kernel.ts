/** Rewrites cells that hold a number or NULL in another spelling than the engine's. */
import { NULL_LENGTH } from "../../layout";
import { byteAt, isDigit, setSpan, spanAt } from "../bytes";
import { COMMA, SPACE } from "../characters";

const POINT = 0x2e;

/** @inline */
function copyDigits(at: usize, end: usize, to: usize): i32 {
  let count = 0;
  for (; at + count < end && isDigit(byteAt(at + count)); count++) store<u8>(to + count, byteAt(at + count));
  return count;
}

/** Writes `-1.234,5` as `-1234.5`, and returns the end, or 0 if the cell is no such number. */
function respellDecimal(at: usize, end: usize, needsComma: bool, to: usize): usize {
  if (byteAt(at) == 0x2d || byteAt(at) == 0x2b) store<u8>(to++, byteAt(at++));
  let count = copyDigits(at, end, to);
  if (count == 0) return 0;
  const mayGroup = count <= 3 && byteAt(at) != 0x30;
  at += count;
  to += count;
  for (; mayGroup && at < end && byteAt(at) == POINT; at += 4) {
    if (copyDigits(at + 1, end, to) != 3) return 0;
    to += 3;
  }
  if (at == end) return needsComma ? 0 : to;
  count = copyDigits(at + 1, end, to + 1);
  if (byteAt(at) != COMMA || count == 0) return 0;
  store<u8>(to, POINT);
  at += count + 1;
  to += count + 1;
  if (at + 1 < end && (byteAt(at) | 0x20) == 0x65) {
    store<u8>(to++, byteAt(at++));
    if (byteAt(at) == 0x2d || byteAt(at) == 0x2b) store<u8>(to++, byteAt(at++));
    count = copyDigits(at, end, to);
    return count > 0 && at + count == end ? to + count : 0;
  }
  return at == end ? to : 0;
}

/** Gives numbers a decimal point for their comma. With `needsComma`, `1.234` is left alone. No cell gets longer. */
export function respellDecimals(spans: usize, rows: i32, needsComma: bool, data: usize): void {
  for (let row = 0; row < rows; row++) {
    const cell = spanAt(spans, row);
    const end = cell.length > 0 ? respellDecimal(cell.start, cell.start + cell.length, needsComma, data) : 0;
    if (!end) continue;
    setSpan(spans, row, data, i32(end - data));
    data = end;
  }
}

/** Drops the spaces around each cell, and makes an empty one NULL. */
export function trimCells(spans: usize, rows: i32): void {
  for (let row = 0; row < rows; row++) {
    let start = spanAt(spans, row).start;
    let length = spanAt(spans, row).length;
    for (; length > 0 && byteAt(start) == SPACE; length--) start++;
    while (length > 0 && byteAt(start + length - 1) == SPACE) length--;
    setSpan(spans, row, start, length > 0 ? length : NULL_LENGTH);
  }
}
