/** A k-way merge of sorted runs on a tree of losers. It pauses whenever it needs a block or has filled one. */
import { MergeStop } from "../layout";
import { addRow, BlockBuilder, RowView, readRow } from "./block";
import { allocateCleared, compareBytes, intAt, setInt } from "./bytes";
import { Ranker, rankNext } from "./ranker.kernel";

@unmanaged
class Cursor extends RowView {
  /** Including the current one. 0 once the run has ended. */
  rowsLeft: i32;
}

const CURSOR_BYTES = 32;

@unmanaged
export class Merge {
  inputs: i32;
  cursors: usize;
  /** Node 0 holds the winning input, and each other node the loser of the match there. */
  tree: usize;
  isStarted: bool;
  /** Whether the winner's cursor has moved since its matches were played. */
  isStale: bool;
}

function cursorAt(cursors: usize, input: i32): Cursor {
  return changetype<Cursor>(cursors + input * CURSOR_BYTES);
}

/** One allocation, which `release` frees. */
export function createMerge(inputs: i32): Merge {
  const start = allocateCleared(CURSOR_BYTES + (inputs + 1) * (CURSOR_BYTES + 4));
  const merge = changetype<Merge>(start);
  merge.inputs = inputs;
  merge.cursors = start + CURSOR_BYTES;
  merge.tree = merge.cursors + (inputs + 1) * CURSOR_BYTES;
  return merge;
}

/** Gives an input its next block, or with no rows, its end. */
export function feedMerge(merge: Merge, input: i32, rows: i32, keys: usize, lines: usize): void {
  const cursor = cursorAt(merge.cursors, input);
  cursor.rowsLeft = rows;
  if (rows) readRow(cursor, keys, lines);
}

/** Equal keys go to the earlier input, which makes the merge stable. @inline */
function beats(cursors: usize, input: i32, rival: i32): bool {
  const a = cursorAt(cursors, input);
  const b = cursorAt(cursors, rival);
  if (!a.rowsLeft || !b.rowsLeft) return a.rowsLeft != 0;
  return compareBytes(a.key, a.keyBytes, b.key, b.keyBytes) < i32(input < rival);
}

function playAll(merge: Merge, node: i32): i32 {
  if (node >= merge.inputs) return node - merge.inputs;
  const left = playAll(merge, 2 * node);
  const right = playAll(merge, 2 * node + 1);
  const leftWins = beats(merge.cursors, left, right);
  setInt(merge.tree, node, leftWins ? right : left);
  return leftWins ? left : right;
}

/**
 * Moves rows to `block`, through `ranker` if there is one. Returns the input that needs its next block, or a MergeStop.
 * With no block, rows are only counted.
 */
export function mergeStep(merge: Merge, ranker: Ranker, numbered: bool, block: BlockBuilder): i32 {
  const cursors = merge.cursors;
  const tree = merge.tree;
  const inputs = merge.inputs;
  if (!merge.isStarted && inputs) setInt(tree, 0, playAll(merge, 1));
  let winner = intAt(tree, 0);
  let isStale = merge.isStale;
  merge.isStarted = merge.isStale = true;
  if (changetype<usize>(block) && block.keyBytes + block.lineBytes >= block.targetBytes) {
    merge.isStale = isStale;
    return MergeStop.Full;
  }
  while (true) {
    for (let node = isStale ? (winner + inputs) >> 1 : 0; node > 0; node >>= 1) {
      const rival = intAt(tree, node);
      const loses = beats(cursors, rival, winner);
      setInt(tree, node, select<i32>(winner, rival, loses));
      winner = select<i32>(rival, winner, loses);
    }
    isStale = true;
    setInt(tree, 0, winner);
    const row = cursorAt(cursors, winner);
    if (!row.rowsLeft) return MergeStop.Done;
    const rank = changetype<usize>(ranker) ? rankNext(ranker, row.key, row.groupBytes, row.tieBytes) : 1;
    const isFull = rank != 0 && changetype<usize>(block) != 0 && addRow(block, row, numbered ? rank : 0);
    if (--row.rowsLeft == 0) return winner;
    readRow(row, row.key + row.keyBytes, row.line + row.lineBytes + 1);
    if (isFull) return MergeStop.Full;
  }
}
