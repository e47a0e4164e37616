import { Arena, Region, Scope } from "../../kernels/arena.js";
import { allocate, bytes, bytesAt, int32s, kernels, type Pointer, release } from "../../kernels/heap.js";
import { SPAN_BYTES } from "../../kernels/layout.js";
import { KIB } from "../../model/limits.js";
import { type Block, blockBytes } from "../../model/run.js";
import { Batch, type RowSource } from "../batch/batch.js";
import { Grid, LINE_DIALECT } from "../batch/grid.js";
import { gather, type Spans } from "../batch/vector.js";

/** Large enough to spread the cost of a message, small enough that a merge holds one of each run in the cache. */
export const BLOCK_BYTES = 256 * KIB;

/** Collects rows into blocks, in the heap. */
export class BlockBuilder {
  readonly pointer: Pointer;
  private readonly closed = allocate(20);

  constructor(keepsKeys = true) {
    this.pointer = kernels.createBlockBuilder(BLOCK_BYTES, keepsKeys);
  }

  /** The rows so far, as views of the heap that the next row will overwrite. */
  close(): Block {
    kernels.closeBlock(this.pointer, this.closed);
    const [rows, keys, keyBytes, lines, lineBytes] = int32s.subarray(this.closed >> 2, (this.closed >> 2) + 5);
    return { rows, keys: bytesAt(keys, keyBytes), lines: bytesAt(lines, lineBytes) };
  }

  dispose(): void {
    kernels.destroyBlockBuilder(this.pointer);
    release(this.closed);
  }
}

/** A block with one buffer of its own, which can be moved to another thread. */
export function copyBlock(block: Block): Block {
  const copy = Buffer.allocUnsafeSlow(blockBytes(block));
  copy.set(block.keys);
  copy.set(block.lines, block.keys.length);
  return { rows: block.rows, keys: copy.subarray(0, block.keys.length), lines: copy.subarray(block.keys.length) };
}

/** The addresses of a block's columns, after copying them to `region` unless they are in the heap already. */
export function loadBlock(block: Block, region: Region): { keys: Pointer; lines: Pointer } {
  if (block.lines.buffer === bytes.buffer) return { keys: block.keys.byteOffset, lines: block.lines.byteOffset };
  const keys = region.reserve(blockBytes(block));
  bytes.set(block.keys, keys);
  bytes.set(block.lines, keys + block.keys.length);
  return { keys, lines: keys + block.keys.length };
}

export interface BlockBatch {
  /** Its positions are the rows' keys. */
  batch: Batch;
  /** The group part of each row's key. */
  groups: Spans;
}

/** Reads blocks as batches of `columns` columns. */
export async function* blockBatches(
  blocks: AsyncIterable<Block> | Iterable<Block>,
  columns: number,
): AsyncIterable<BlockBatch> {
  const scope = new Scope();
  try {
    const grid = scope.own(new Grid(columns, LINE_DIALECT, true));
    const region = scope.own(new Region());
    const arena = scope.own(new Arena());
    for await (const block of blocks) {
      const loaded = loadBlock(block, region);
      const end = loaded.lines + block.lines.length;
      let unreadKeys = loaded.keys;
      grid.load(loaded.lines, end);
      for (let rows = grid.nextRows(end); rows > 0; rows = grid.nextRows(end)) {
        arena.reset();
        const keys = arena.take(rows * SPAN_BYTES);
        const groups = arena.take(rows * SPAN_BYTES);
        if (block.keys.length > 0) unreadKeys = kernels.readBlockKeys(unreadKeys, rows, keys, groups);
        const source: RowSource = {
          column: (index, pick, into) => grid.column(index, pick, into),
          lines: (indexes, pick, into) => grid.lines(indexes, pick, into),
          positions: (pick, into) => gather(keys, SPAN_BYTES, pick, into),
        };
        yield { batch: Batch.of(source, rows, arena), groups };
      }
    }
  } finally {
    scope.dispose();
  }
}
