import { NULL_LENGTH } from "../../layout";
import { byteAt, setSpan, spanAt } from "../bytes";
import { SPACE } from "../characters";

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
