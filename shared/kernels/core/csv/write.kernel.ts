import { append, byteAt, intAt, laneMask, setSpan, spanAt } from "../bytes";
import { CR, LF, QUOTE, SPACE } from "../characters";
import { NULL_MARK } from "./grid";

function appendQuoted(to: usize, start: usize, length: i32): usize {
  store<u8>(to++, QUOTE);
  for (let at = start; at < start + length; at++) {
    const byte = byteAt(at);
    store<u16>(to, u16(byte) | (QUOTE << 8));
    to += 1 + usize(byte == QUOTE);
  }
  store<u8>(to, QUOTE);
  return to + 1;
}

/**
 * Writes each row as a line, with a line feed after its span, and returns the end. NULL is an empty cell, and a value
 * is quoted exactly when it would otherwise read back as something else. Needs `roomFor.lines`.
 */
export function writeLines(columns: usize, count: i32, rows: i32, delimiter: i32, data: usize, to: usize): usize {
  const delimiters = i8x16.splat(i8(delimiter));
  const quotes = i8x16.splat(i8(QUOTE));
  const lineFeeds = i8x16.splat(i8(LF));
  const returns = i8x16.splat(i8(CR));
  for (let row = 0; row < rows; row++) {
    const line = data;
    for (let column = 0; column < count; column++) {
      const cell = spanAt(intAt(columns, column), row);
      const start = cell.start;
      const length = cell.length;
      if (length >= 0) {
        let special =
          i32(length == 0) |
          i32(byteAt(start) == SPACE) |
          i32(byteAt(start + max(length, 1) - 1) == SPACE) |
          (i32(length == 2) & i32(load<u16>(start) == NULL_MARK));
        for (let done = 0; done < length; done += 16) {
          const text = v128.load(start + done);
          const marks = v128.or(i8x16.eq(text, delimiters), i8x16.eq(text, quotes));
          const breaks = v128.or(i8x16.eq(text, lineFeeds), i8x16.eq(text, returns));
          special |= i8x16.bitmask(v128.or(marks, breaks)) & laneMask(length - done);
        }
        data = special ? appendQuoted(data, start, length) : append(data, start, length);
      }
      store<u8>(data++, delimiter);
    }
    if (count == 0) data++;
    store<u8>(data - 1, LF);
    setSpan(to, row, line, i32(data - line) - 1);
  }
  return data;
}
