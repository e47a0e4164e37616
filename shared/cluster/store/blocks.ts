import { copyBlock, recycleBlock } from "../../engine/shuffle/block-buffers.js";
import { decodeBlock, encodeBlock } from "../../formats/block-codec.js";
import { range } from "../../model/collections.js";
import { ShardrankError } from "../../model/errors.js";
import { MIB } from "../../model/limits.js";
import { showBytes } from "../../model/quantities.js";
import { type Block, type BlockReader, type BlockStore, blockBytes, blockName, type Run } from "../../model/run.js";
import { FrameWriter } from "../frames.js";
import { blockGone, ReadAhead } from "../read-ahead.js";
import { type Admission, answered, type EncodedBlock, type Keyspace } from "./keyspace.js";
import { SPILLED } from "./scripts.js";
import type { Spill } from "./spill.js";

export const blocksOf = (runs: readonly Run[]): string[] =>
  runs.flatMap((run) => range(run.blocks).map((index) => blockName(run.name, index)));

/** Blocks go to Redis together up to this size, or this share of the budget, since Redis holds them before it counts them. */
const MAX_GROUP_BYTES = 2 * MIB;
const MAX_GROUP_SHARE = 1 / 64;

const SPILL_HINT = "Give the coordinator and every worker the same --spill PATH, or raise --shuffle-budget.";

/** Reads one job's blocks. Any task may run again, so reading never frees one. */
export class StoredBlocks implements BlockReader {
  /** The first block that was missing or damaged. */
  lost: string | undefined;
  private readonly ahead = new ReadAhead((...wanted) => this.getEncoded(...wanted));

  constructor(
    protected readonly keys: Keyspace,
    protected readonly spill: Spill | undefined,
    protected readonly job: string,
  ) {}

  /** Up to `count` blocks of a run as they are stored, as far as the first that is not there. */
  async getEncoded(run: string, first: number, count: number): Promise<Buffer[]> {
    const names = range(count).map((place) => blockName(run, first + place));
    const stored = await answered(this.keys.redis.hmgetBuffer(this.keys.jobKey(this.job, "blocks"), ...names));
    const found = await Promise.all(
      stored.map((block, place) => (block?.length === SPILLED.length ? this.readSpilled(names[place]) : block)),
    );
    const missing = found.findIndex((block) => !block);
    return found.slice(0, missing < 0 ? count : missing) as Buffer[];
  }

  async get(name: string): Promise<Block> {
    const encoded = await this.ahead.take(name);
    try {
      if (!encoded) throw blockGone(name, this.job);
      return copyBlock(decodeBlock(encoded, name));
    } catch (error) {
      this.lost ??= name;
      throw error;
    }
  }

  private async readSpilled(name: string): Promise<Buffer | undefined> {
    if (!this.spill) {
      throw new ShardrankError("NO_SPILL", "A run was spilled, but this service has no --spill", { hint: SPILL_HINT });
    }
    const read = await this.spill.read(this.job, name);
    return read && Buffer.from(read.buffer, read.byteOffset, read.length);
  }
}

export interface Writer {
  job: string;
  generation: number;
  budgetBytes: number;
  /** Whether the blocks are streamed input. */
  isInput?: boolean;
}

/** The blocks that one attempt reads and writes: in Redis within the budget, and past it in spill storage. */
export class AttemptBlocks extends StoredBlocks implements BlockStore {
  readonly written: string[] = [];
  readonly spilled = { rows: 0, bytes: 0 };
  private readonly waiting: { name: string; block: Block }[] = [];
  private readonly frames = new FrameWriter();
  /** Settles once every block so far is stored, or one has failed. */
  private stored = Promise.resolve();

  constructor(
    keys: Keyspace,
    spill: Spill | undefined,
    private readonly writer: Writer,
  ) {
    super(keys, spill, writer.job);
  }

  /** The blocks that come while one group is on its way make up the next. */
  put(name: string, block: Block): Promise<void> {
    this.written.push(name);
    this.waiting.push({ name, block });
    this.stored = this.stored.then(() => this.storeWaiting(name));
    return this.stored;
  }

  /** Removes all that the attempt wrote. Only for one that is known not to have committed. */
  async discard(): Promise<void> {
    await this.stored.catch(() => {});
    if (this.written.length === 0) return;
    await this.keys.run("discard", this.job, [JSON.stringify(this.written)]);
    if (this.spilled.bytes > 0) await this.spill?.remove(this.job, this.written);
  }

  /** Does nothing if the block went with an earlier one. */
  private async storeWaiting(first: string): Promise<void> {
    if (this.waiting[0]?.name !== first) return;
    const { job, generation, budgetBytes, isInput } = this.writer;
    const group: (EncodedBlock & { rows: number })[] = [];
    this.frames.clear();
    for (let room = Math.min(MAX_GROUP_BYTES, MAX_GROUP_SHARE * budgetBytes); room > 0 && this.waiting.length > 0; ) {
      const [{ name, block }] = this.waiting.splice(0, 1);
      group.push({ name, rows: block.rows, encoded: this.frames.add(encodeBlock(block)) });
      room -= blockBytes(block);
      recycleBlock(block);
    }
    const outcomes = await this.keys.putBlocks(job, group, [generation, budgetBytes, isInput ? 1 : 0]);
    // None may still be writing when the attempt is discarded.
    const settled = await Promise.allSettled(group.map((block, place) => this.settle(block, outcomes[place])));
    for (const each of settled) if (each.status === "rejected") throw each.reason;
  }

  /** Spills a block that Redis had no room for. */
  private async settle({ name, rows, encoded }: EncodedBlock & { rows: number }, admission: Admission): Promise<void> {
    const { job, generation, budgetBytes } = this.writer;
    let outcome = admission;
    if (this.spill && (outcome === "full" || outcome === "busy")) {
      await this.spill.write(job, name, encoded);
      this.spilled.rows += rows;
      this.spilled.bytes += encoded.length;
      outcome = await this.keys.run("putSpilled", job, [generation, name, encoded.length]);
    }
    if (outcome === "stored") return;
    if (outcome === "stale") throw new ShardrankError("STALE_ATTEMPT", "The job has ended or started again");
    const budget = `the shuffle budget of ${showBytes(budgetBytes)}`;
    const [code, cause] =
      outcome === "full"
        ? ["SHUFFLE_FULL", `The job does not fit ${budget}`]
        : ["SHUFFLE_BUSY", `Other jobs and unread results fill ${budget}`];
    throw new ShardrankError(code, `${cause}, and there is no --spill`, { hint: SPILL_HINT });
  }
}
