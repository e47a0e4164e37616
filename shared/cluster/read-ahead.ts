import { range } from "../model/collections.js";
import { ShardrankError } from "../model/errors.js";
import { blockName } from "../model/run.js";

/** A request costs more than the block that it carries, and runs are read in order, so each asks for this many. */
export const BLOCKS_PER_REQUEST = 8;
/** Past this many unclaimed blocks, as in a merge of many runs, each is fetched alone. */
const MAX_BLOCKS_AHEAD = 64;

/** The encoded blocks of a run from `first` on. It may stop short of `count`, at one that is not there. */
export type FetchBlocks = (run: string, first: number, count: number) => Promise<Buffer[]>;

export const blockGone = (name: string, job: string): ShardrankError =>
  new ShardrankError("LOST_RUN", `Block ${name} of job ${job} is gone`, { hint: "Run the job again." });

/** Gives blocks one at a time, and fetches them in groups. */
export class ReadAhead {
  private readonly ahead = new Map<string, { group: Promise<Buffer[]>; place: number }>();

  constructor(private readonly fetch: FetchBlocks) {}

  /** Undefined if there is no such block. */
  async take(name: string): Promise<Buffer | undefined> {
    const promised = this.ahead.get(name);
    this.ahead.delete(name);
    const early = promised && (await promised.group)[promised.place];
    if (early) return early;
    const [run, index] = name.split("/");
    const first = Number(index);
    const count = this.ahead.size + BLOCKS_PER_REQUEST > MAX_BLOCKS_AHEAD ? 1 : BLOCKS_PER_REQUEST;
    const group = this.fetch(run, first, count);
    const names = range(count).map((place) => blockName(run, first + place));
    for (const place of range(count).slice(1)) this.ahead.set(names[place], { group, place });
    let blocks: Buffer[] = [];
    try {
      blocks = await group;
      return blocks[0];
    } finally {
      for (const missing of names.slice(blocks.length)) this.ahead.delete(missing);
    }
  }
}
