import { intAt, setSpan, storeBigEndian } from "../bytes";

/** A row's position in a table: 20 bits for the file, then 44 for its byte offset or row number, big-endian. */
export function encodePositions(file: i32, base: f64, offsets: usize, rows: i32, data: usize, to: usize): void {
  const origin = (u64(file) << 44) + u64(i64(base));
  for (let row = 0; row < rows; row++) {
    storeBigEndian(data + (row << 3), origin + u64(intAt(offsets, row)));
    setSpan(to, row, data + (row << 3), 8);
  }
}
