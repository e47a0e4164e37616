import { blockGone, type FetchBlocks, ReadAhead } from "../../shared/cluster/read-ahead.js";
import { decodeBlock } from "../../shared/formats/block-codec.js";
import { type Block, type BlockReader, blockBytes } from "../../shared/model/run.js";

/** A result's blocks, as a client reads them. An output with types makes several passes, so it keeps what fits. */
export class ResultBlocks implements BlockReader {
  private readonly ahead: ReadAhead;
  /** They are views of an answer, which no reader can take over or change. */
  private readonly kept = new Map<string, Block>();

  constructor(
    private readonly job: string,
    fetch: FetchBlocks,
    private roomBytes: number,
  ) {
    this.ahead = new ReadAhead(fetch);
  }

  async get(name: string, isLastUse = false): Promise<Block> {
    const known = this.kept.get(name);
    if (known) return known;
    const encoded = await this.ahead.take(name);
    if (!encoded) throw blockGone(name, this.job);
    const block = decodeBlock(encoded, name);
    if (!isLastUse && blockBytes(block) <= this.roomBytes) {
      this.roomBytes -= blockBytes(block);
      this.kept.set(name, block);
    }
    return block;
  }
}
