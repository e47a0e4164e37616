import { closeSync, openSync, readSync, writeSync } from "node:fs";
import { join } from "node:path";
import { copyBlock, recycleBlock } from "../engine/shuffle/block-buffers.js";
import { ShardrankError } from "../model/errors.js";
import { type Block, type BlockStore, blockBytes } from "../model/run.js";
import type { BlockHost } from "./block-host.js";
import { blockStoreOn } from "./block-host.js";
import { makeTemporaryFolder, removeTemporary } from "./temporary.js";

/** Most jobs never spill, and need not wait for msgpackr to load. */
const loadCodec = (): Promise<typeof import("../formats/block-codec.js")> => import("../formats/block-codec.js");

interface Spilled {
  offset: number;
  length: number;
}

/** The local runner's shuffle: blocks stay in memory up to a budget, and the rest go to one temporary file. */
export class LocalBlocks implements BlockHost, BlockStore {
  readonly read = blockStoreOn(this).read;
  spillBytes = 0;
  private readonly blocks = new Map<string, Block | Spilled>();
  private heldBytes = 0;
  private file: { folder: string; descriptor: number } | undefined;
  private encoded = Buffer.alloc(0);
  private isClosed = false;

  constructor(private readonly budgetBytes: number) {}

  async put(name: string, block: Block): Promise<void> {
    if (this.heldBytes + blockBytes(block) <= this.budgetBytes) {
      this.heldBytes += blockBytes(block);
      this.blocks.set(name, block);
      return;
    }
    const { encodeBlock } = await loadCodec();
    if (!this.isClosed) this.blocks.set(name, this.spill(encodeBlock(block)));
    recycleBlock(block);
  }

  async get(name: string, isLastUse = false): Promise<Block> {
    const stored = this.blocks.get(name);
    if (!stored) throw new ShardrankError("LOST_RUN", `Block ${name} was already released`);
    if (isLastUse) this.forget(name, stored);
    if ("rows" in stored) return isLastUse ? stored : copyBlock(stored);
    const { decodeBlock } = await loadCodec();
    if (this.encoded.length < stored.length) this.encoded = Buffer.allocUnsafeSlow(2 * stored.length);
    readSync(this.file?.descriptor ?? -1, this.encoded, 0, stored.length, stored.offset);
    return copyBlock(decodeBlock(this.encoded.subarray(0, stored.length), name));
  }

  /** Frees every block whose name starts with the prefix. */
  drop(prefix: string): void {
    for (const [name, stored] of this.blocks) if (name.startsWith(prefix)) this.forget(name, stored);
  }

  close(): void {
    this.isClosed = true;
    this.blocks.clear();
    if (!this.file) return;
    closeSync(this.file.descriptor);
    removeTemporary(this.file.folder);
    this.file = undefined;
  }

  private forget(name: string, stored: Block | Spilled): void {
    this.blocks.delete(name);
    if ("rows" in stored) this.heldBytes -= blockBytes(stored);
  }

  private spill(encoded: Buffer): Spilled {
    const offset = this.spillBytes;
    try {
      if (!this.file) {
        const folder = makeTemporaryFolder();
        this.file = { folder, descriptor: openSync(join(folder, "spill"), "w+") };
      }
      for (let done = 0; done < encoded.length; ) {
        done += writeSync(this.file.descriptor, encoded, done, encoded.length - done, offset + done);
      }
    } catch (cause) {
      throw new ShardrankError("SPILL_FAILED", `Cannot spill to disk: ${(cause as Error).message}`, {
        cause,
        hint: "Point TMPDIR at a larger disk, or raise --memory.",
      });
    }
    this.spillBytes += encoded.length;
    return { offset, length: encoded.length };
  }
}
