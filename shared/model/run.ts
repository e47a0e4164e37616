/**
 * Rows in key order, as two binary columns. `keys` holds each row's sizes and byte key. `lines` holds its values as a
 * line of CSV, so most rows pass from input to output as they were read, and one SIMD reader serves every stage.
 */
export interface Block {
  rows: number;
  keys: Uint8Array;
  lines: Uint8Array;
}

/** A sorted sequence of blocks, named `${name}/0`, `${name}/1` and so on. The name is unique to a task's attempt. */
export interface Run {
  name: string;
  partition: number;
  blocks: number;
  rows: number;
  bytes: number;
}

export const blockName = (run: string, index: number): string => `${run}/${index}`;

export const blockBytes = (block: Block): number => block.keys.length + block.lines.length;

/** Whether a block starts a buffer of its own, which can then be moved to another thread without a copy. */
export const ownsBuffer = ({ keys, lines }: Block): boolean =>
  keys.buffer === lines.buffer && keys.byteOffset === 0 && lines.byteOffset === keys.length;

export interface BlockReader {
  /** The caller owns the block. `isLastUse` lets a store that never retries a task give up its own copy. */
  get(name: string, isLastUse?: boolean): Promise<Block>;
}

/** Where a runner keeps blocks between tasks. */
export interface BlockStore extends BlockReader {
  /** The store owns the block from here on. */
  put(name: string, block: Block): Promise<void>;
}

/** The rows of a finished stage: the merge of its runs by key. */
export interface StageOutput {
  runs: Run[];
  partitions: number;
  /** Whether each run's keys all come before the next run's, so that merging is concatenating. */
  isOrdered: boolean;
}
