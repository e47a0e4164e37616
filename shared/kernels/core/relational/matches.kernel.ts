/** A join's table: for each key, a chain of its rows in the order they were added. Row 0 ends a chain. */

import { append, byteAt, intAt, setInt, setSpan, spanAt } from "../bytes";
import { RowView, readRow } from "../shuffle/block";

@unmanaged
class Chain {
  first: i32;
  last: i32;
}

/** How far a probe has got: the left row, and the next of its matches, or 0 if it has yet to look. */
@unmanaged
export class Probe {
  left: i32;
  right: i32;
}

const view = changetype<RowView>(memory.data(offsetof<RowView>()));

function chainAt(chains: usize, id: i32): Chain {
  return changetype<Chain>(chains + id * offsetof<Chain>());
}

/** Adds rows, numbered from `firstRow`, to their keys' chains. The chain of a new key must be cleared. */
export function linkMatches(chains: usize, nexts: usize, ids: usize, rows: i32, firstRow: i32): void {
  for (let item = 0; item < rows; item++) {
    const chain = chainAt(chains, intAt(ids, item));
    const row = firstRow + item;
    if (chain.first) setInt(nexts, chain.last, row);
    else chain.first = row;
    chain.last = row;
    setInt(nexts, row, 0);
  }
}

/** Lists up to `most` more pairs, and returns their count. With `isOuter`, a left row with no match is paired with 0. */
export function findMatches(
  probe: Probe,
  chains: usize,
  nexts: usize,
  ids: usize,
  rows: i32,
  isOuter: bool,
  most: i32,
  lefts: usize,
  rights: usize,
): i32 {
  let left = probe.left;
  let right = probe.right;
  let count = 0;
  while (left < rows && count < most) {
    if (!right && intAt(ids, left) >= 0) right = chainAt(chains, intAt(ids, left)).first;
    setInt(lefts, count, left);
    setInt(rights, count, right);
    count += i32(right != 0 || isOuter);
    if (right) right = intAt(nexts, right);
    left += i32(right == 0);
  }
  probe.left = left;
  probe.right = right;
  return count;
}

/** Copies the bytes of the spans to `data`, and points `to` at the copies. */
export function copySpans(spans: usize, rows: i32, data: usize, to: usize): void {
  for (let row = 0; row < rows; row++) {
    const span = spanAt(spans, row);
    setSpan(to, row, data, span.length);
    data = append(data, span.start, max(span.length, 0));
  }
}

/** Points at the parts of a shuffled block's rows, whose order part is one byte for their side. */
export function readJoinRows(
  sizes: usize,
  line: usize,
  rows: i32,
  keys: usize,
  sides: usize,
  positions: usize,
  lines: usize,
): void {
  for (let row = 0; row < rows; row++) {
    readRow(view, sizes, line);
    setSpan(keys, row, view.key, view.groupBytes);
    store<u8>(sides + row, byteAt(view.key + view.groupBytes));
    setSpan(positions, row, view.key + view.tieBytes, view.keyBytes - view.tieBytes);
    setSpan(lines, row, line, view.lineBytes);
    sizes = view.key + view.keyBytes;
    line += view.lineBytes + 1;
  }
}

/** Lists the rows `first..end` of one side, and returns their count. */
export function selectSide(sides: usize, side: i32, first: i32, end: i32, to: usize): i32 {
  let count = 0;
  for (let row = first; row < end; row++) {
    setInt(to, count, row);
    count += i32(byteAt(sides + row) == side);
  }
  return count;
}

/** Leaves out the first bytes of each span. */
export function skipBytes(spans: usize, rows: i32, skipped: i32, to: usize): void {
  for (let row = 0; row < rows; row++) {
    setSpan(to, row, spanAt(spans, row).start + skipped, spanAt(spans, row).length - skipped);
  }
}

/** For a selection that rises. */
export function repeatsMoreThan(selection: usize, count: i32, times: i32): bool {
  for (let item = times; item < count; item++) {
    if (intAt(selection, item) == intAt(selection, item - times)) return true;
  }
  return false;
}

export function addLengths(spans: usize, rows: i32, sizes: usize): void {
  for (let row = 0; row < rows; row++) setInt(sizes, row, intAt(sizes, row) + spanAt(spans, row).length + 1);
}

/** How many of the selected rows it takes to reach `bytes`, or all of them. */
export function countFitting(sizes: usize, selection: usize, count: i32, bytes: i32): i32 {
  let taken = 0;
  while (taken < count && bytes > 0) bytes -= intAt(sizes, intAt(selection, taken++));
  return taken;
}
