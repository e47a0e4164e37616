import { decodeBlock, encodeBlock } from "../../formats/block-codec.js";
import { range } from "../../model/collections.js";
import { ShardrankError } from "../../model/errors.js";
import { showBytes } from "../../model/quantities.js";
import { type Block, type BlockReader, type BlockStore, blockName, type Run } from "../../model/run.js";
import { answered, type Keyspace } from "./keyspace.js";
import { SPILLED } from "./scripts.js";
import type { Spill } from "./spill.js";

export const blocksOf = (runs: readonly Run[]): string[] =>
  runs.flatMap((run) => range(run.blocks).map((index) => blockName(run.name, index)));

const SPILL_HINT = "Give the coordinator and every worker the same --spill PATH, or raise --shuffle-budget.";

/** Reads one job's blocks. Any task may run again, so reading never frees one. */
export class StoredBlocks implements BlockReader {
  /** The first block that was missing or damaged. */
  lost: string | undefined;

  constructor(
    protected readonly keys: Keyspace,
    protected readonly spill: Spill | undefined,
    protected readonly job: string,
  ) {}

  async getEncoded(name: string): Promise<Uint8Array> {
    const stored = await answered(this.keys.redis.hgetBuffer(this.keys.jobKey(this.job, "blocks"), name));
    const isSpilled = stored?.length === SPILLED.length;
    if (isSpilled && !this.spill) {
      throw new ShardrankError("NO_SPILL", "A run was spilled, but this service has no --spill", { hint: SPILL_HINT });
    }
    const encoded = isSpilled ? await this.spill?.read(this.job, name) : stored;
    if (encoded) return encoded;
    this.lost ??= name;
    throw new ShardrankError("LOST_RUN", `Block ${name} of job ${this.job} is gone`, { hint: "Run the job again." });
  }

  async get(name: string): Promise<Block> {
    const encoded = await this.getEncoded(name);
    try {
      return decodeBlock(encoded, name);
    } catch (error) {
      this.lost ??= name;
      throw error;
    }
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
  private readonly writing = new Set<Promise<void>>();

  constructor(
    keys: Keyspace,
    spill: Spill | undefined,
    private readonly writer: Writer,
  ) {
    super(keys, spill, writer.job);
  }

  async put(name: string, block: Block): Promise<void> {
    this.written.push(name);
    const storing = this.store(name, block);
    this.writing.add(storing);
    await storing.finally(() => this.writing.delete(storing));
  }

  /** Removes all that the attempt wrote. Only for one that is known not to have committed. */
  async discard(): Promise<void> {
    await Promise.allSettled(this.writing);
    if (this.written.length === 0) return;
    await this.keys.run("discard", this.job, [JSON.stringify(this.written)]);
    if (this.spilled.bytes > 0) await this.spill?.remove(this.job, this.written);
  }

  private async store(name: string, block: Block): Promise<void> {
    const { job, generation, budgetBytes, isInput } = this.writer;
    const encoded = encodeBlock(block);
    let outcome = await this.keys.putBlock(job, name, encoded, [generation, budgetBytes, isInput ? 1 : 0]);
    if (this.spill && (outcome === "full" || outcome === "busy")) {
      await this.spill.write(job, name, encoded);
      this.spilled.rows += block.rows;
      this.spilled.bytes += encoded.length;
      outcome = await this.keys.run("putSpilled", job, [generation, name, encoded.length]);
    }
    if (outcome === "stored") return;
    if (outcome === "stale") throw new ShardrankError("STALE_ATTEMPT", "The job has ended or started again");
    const budget = `the shuffle budget of ${showBytes(budgetBytes)}`;
    throw outcome === "full"
      ? new ShardrankError("SHUFFLE_FULL", `The job does not fit ${budget}, and there is no --spill`, {
          hint: SPILL_HINT,
        })
      : new ShardrankError("SHUFFLE_BUSY", `Other jobs and unread results fill ${budget}, and there is no --spill`, {
          hint: SPILL_HINT,
        });
  }
}
