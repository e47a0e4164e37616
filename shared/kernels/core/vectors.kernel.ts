/** Loops over spans and selections that every operator needs. */
import { append, byteAt, intAt, setInt, setSpan, spanAt } from "./bytes";

export function gather8(from: usize, selection: usize, rows: i32, to: usize): void {
  for (let row = 0; row < rows; row++) store<u8>(to + row, byteAt(from + intAt(selection, row)));
}

export function gather32(from: usize, selection: usize, rows: i32, to: usize): void {
  for (let row = 0; row < rows; row++) setInt(to, row, intAt(from, intAt(selection, row)));
}

export function gather64(from: usize, selection: usize, rows: i32, to: usize): void {
  for (let row = 0; row < rows; row++) store<u64>(to + (row << 3), load<u64>(from + (intAt(selection, row) << 3)));
}

export function repeatSpan(start: usize, length: i32, rows: i32, to: usize): void {
  for (let row = 0; row < rows; row++) setSpan(to, row, start, length);
}

/** The bytes in all spans, as a double because repeated spans can add up past 32 bits. */
export function totalLength(spans: usize, rows: i32): f64 {
  let total: i64 = 0;
  for (let row = 0; row < rows; row++) total += max(spanAt(spans, row).length, 0);
  return f64(total);
}

/**
 * Joins each row's spans from several columns. With `framed`, each part follows its length, so that different rows
 * never join into the same bytes.
 */
export function concatenate(columns: usize, count: i32, rows: i32, framed: bool, data: usize, to: usize): void {
  for (let row = 0; row < rows; row++) {
    const start = data;
    for (let column = 0; column < count; column++) {
      const part = spanAt(intAt(columns, column), row);
      const length = part.length;
      if (framed) {
        store<u8>(data++, min(length + 1, 0xff));
        if (length + 1 >= 0xff) {
          store<i32>(data, length);
          data += 4;
        }
      }
      data = append(data, part.start, max(length, 0));
    }
    setSpan(to, row, start, i32(data - start));
  }
}

/** Flips every bit, which reverses the order of keys of which none is a prefix of another. */
export function invertSpans(spans: usize, rows: i32, data: usize, to: usize): void {
  for (let row = 0; row < rows; row++) {
    const span = spanAt(spans, row);
    for (let done = 0; done < span.length; done += 16) v128.store(data + done, v128.not(v128.load(span.start + done)));
    setSpan(to, row, data, span.length);
    data += span.length;
  }
}

/** Writes 0, 1, 2, ... */
export function countUp(to: usize, count: i32): void {
  for (let value = 0; value < count; value++) store<i32>(to + (value << 2), value);
}
