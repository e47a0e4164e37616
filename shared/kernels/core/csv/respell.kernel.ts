/** Rewrites cells that hold a number or NULL in another spelling than the engine's. */
import { NULL_LENGTH } from "../../layout";
import { byteAt, intAt, isDigit, setInt, setSpan, spanAt } from "../bytes";
import { COMMA, DIGIT_ZERO, LETTER_E, LOWER_CASE, MINUS, PLUS, POINT, SPACE } from "../characters";
import { isMissing } from "../values/numbers";
import { DecimalSpelling } from "./decimal-spelling";

/** @inline */
function isSign(byte: u32): bool {
  return byte == MINUS || byte == PLUS;
}

/** @inline */
function copyDigits(at: usize, end: usize, to: usize): i32 {
  let count = 0;
  for (; at + count < end && isDigit(byteAt(at + count)); count++) store<u8>(to + count, byteAt(at + count));
  return count;
}

/** Writes `-1.234,5` as `-1234.5`, and returns the end, or 0 if the cell is no such number. */
function respellDecimal(at: usize, end: usize, to: usize): usize {
  if (isSign(byteAt(at))) store<u8>(to++, byteAt(at++));
  let count = copyDigits(at, end, to);
  if (count == 0) return 0;
  const mayGroup = count <= 3 && byteAt(at) != DIGIT_ZERO;
  at += count;
  to += count;
  for (; mayGroup && at < end && byteAt(at) == POINT; at += 4) {
    if (copyDigits(at + 1, end, to) != 3) return 0;
    to += 3;
  }
  if (at == end) return to;
  count = copyDigits(at + 1, end, to + 1);
  if (byteAt(at) != COMMA || count == 0) return 0;
  store<u8>(to, POINT);
  at += count + 1;
  to += count + 1;
  if (at + 1 < end && (byteAt(at) | LOWER_CASE) == LETTER_E) {
    store<u8>(to++, byteAt(at++));
    if (isSign(byteAt(at))) store<u8>(to++, byteAt(at++));
    count = copyDigits(at, end, to);
    return count > 0 && at + count == end ? to + count : 0;
  }
  return at == end ? to : 0;
}

/** @inline */
function skipDigits(at: usize, end: usize): usize {
  while (at < end && isDigit(byteAt(at))) at++;
  return at;
}

/** @inline */
function spellingOf(start: usize, length: i32): DecimalSpelling {
  if (length <= 0) return DecimalSpelling.Missing;
  const end = start + length;
  const digits = start + usize(isSign(byteAt(start)));
  let at = skipDigits(digits, end);
  if (at == digits) return isMissing(start, length) ? DecimalSpelling.Missing : DecimalSpelling.Word;
  if (at == end) return DecimalSpelling.Integer;
  if (at + 4 <= end && at - digits <= 3 && byteAt(digits) != DIGIT_ZERO) {
    const whole = at;
    if (at + 4 == end && byteAt(at) == COMMA && skipDigits(at + 1, end) == end) return DecimalSpelling.DoubtfulComma;
    while (at < end && byteAt(at) == POINT && skipDigits(at + 1, end) == at + 4) at += 4;
    if (at == end) return at == whole + 4 ? DecimalSpelling.DoubtfulPoint : DecimalSpelling.Grouped;
    if (byteAt(at) != COMMA) at = whole;
  }
  let spelling = DecimalSpelling.Integer;
  if ((byteAt(at) == COMMA || byteAt(at) == POINT) && at + 1 < end && isDigit(byteAt(at + 1))) {
    spelling = byteAt(at) == COMMA ? DecimalSpelling.Comma : DecimalSpelling.Point;
    at = skipDigits(at + 1, end);
  }
  if (at + 1 < end && (byteAt(at) | LOWER_CASE) == LETTER_E) {
    at = skipDigits(at + 1 + usize(isSign(byteAt(at + 1))), end);
  }
  return at == end && isDigit(byteAt(end - 1)) ? spelling : DecimalSpelling.Word;
}

/** Adds each cell to the 32-bit count of its DecimalSpelling. */
export function countSpellings(spans: usize, rows: i32, counts: usize): void {
  for (let row = 0; row < rows; row++) {
    const spelling = spellingOf(spanAt(spans, row).start, spanAt(spans, row).length);
    setInt(counts, spelling, intAt(counts, spelling) + 1);
  }
}

/** Gives numbers a decimal point for their comma. Unless `isCommaSure`, `1.234` and `1,234` stay. No cell gets longer. */
export function respellDecimals(spans: usize, rows: i32, isCommaSure: bool, data: usize): void {
  for (let row = 0; row < rows; row++) {
    const cell = spanAt(spans, row);
    if (cell.length <= 0 || (!isCommaSure && spellingOf(cell.start, cell.length) != DecimalSpelling.Comma)) continue;
    const end = respellDecimal(cell.start, cell.start + cell.length, data);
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
