import type { Block, BlockStore } from "../model/run.js";
import { blockName } from "../model/run.js";

/** Keeps blocks by name, for tasks that may run on other threads. */
export interface BlockHost extends Pick<BlockStore, "put"> {
  /** The caller owns the block. */
  get(name: string, isLastUse?: boolean): Promise<Block>;
}

export function blockStoreOn(host: BlockHost): BlockStore {
  return {
    put: (name, block) => host.put(name, block),
    async *read({ run, start, end }, isLastUse = false, lookahead = 4) {
      const fetching: Promise<Block>[] = [];
      for (let next = start; next < end || fetching.length > 0; ) {
        while (next < end && fetching.length <= lookahead) {
          const block = host.get(blockName(run, next++), isLastUse);
          block.catch(() => {}); // It is awaited in its turn, unless the caller stops first.
          fetching.push(block);
        }
        yield await (fetching.shift() as Promise<Block>);
      }
    },
  };
}
