import type { ErrorData } from "../../model/errors.js";
import type { TaskResult } from "../../model/task.js";
import type { Entry, TaskAssignment } from "../protocol.js";
import { Feed, parsePartId } from "./feed.js";
import { RunPool } from "./run-pool.js";

/** The part of the budget that a streamed top-k's runs may take before they are folded. */
const FOLD_SHARE = 1 / 8;

/** What the log of one generation of a job comes to. It is pure: the same entries give the same state anywhere. */
export class History {
  readonly entries: Entry[] = [];
  readonly feeds = new Map<string, Feed>();
  failure: ErrorData | undefined;
  /** A block that a task could not read. */
  lost: string | undefined;
  isDelivered = false;
  private readonly committed = new Map<string, TaskResult>();
  /** Each with the first of its tasks to be complete, whose result stands for the pool's runs. */
  private readonly pools = new Map<string, { pool: RunPool; holder?: string }>();

  constructor(
    readonly generation: number,
    private readonly budgetBytes: number,
  ) {}

  get folds(): TaskAssignment[] {
    return [...this.pools.values()].flatMap(({ pool }) => pool.folds);
  }

  /** The results for `nextStep`. While a pool is folding, its holder has none, which keeps the reducers waiting. */
  get results(): ReadonlyMap<string, TaskResult> {
    if (this.pools.size === 0) return this.committed;
    const results = new Map(this.committed);
    for (const { pool, holder } of this.pools.values()) {
      if (holder === undefined) continue;
      const own = results.get(holder) as TaskResult;
      const counts = { ...own.counts, rowsPruned: own.counts.rowsPruned + pool.rowsPruned };
      if (pool.folds.length > 0) results.delete(holder);
      else results.set(holder, { ...own, counts, runs: pool.runs });
    }
    return results;
  }

  apply(entry: Entry): void {
    this.entries.push(entry);
    if (entry.type === "failure") this.failure ??= entry.error;
    else if (entry.type === "loss") this.lost ??= entry.block;
    else if (entry.type === "delivered") this.isDelivered = true;
    else if (entry.type === "result") this.addResult(entry.id, entry.result);
    else {
      const feed = this.feeds.get(entry.task) ?? new Feed();
      this.feeds.set(entry.task, feed);
      if (feed.wantsRows && !feed.isNext(entry)) {
        this.lost ??= `the input before ${entry.id}`;
        return;
      }
      if (entry.pool && !this.pools.has(entry.pool.name)) {
        this.pools.set(entry.pool.name, { pool: new RunPool(entry.pool, FOLD_SHARE * this.budgetBytes) });
      }
      feed.addChunk(entry);
      this.settle(entry.task, feed);
    }
  }

  private addResult(id: string, result: TaskResult): void {
    if ([...this.pools.values()].some(({ pool }) => pool.addFolded(id, result))) return;
    const [task, part] = parsePartId(id) ?? [id, 0];
    const feed = this.feeds.get(task);
    if (!feed) {
      this.committed.set(id, result);
      return;
    }
    const pooled = this.poolOf(feed);
    if (!feed.addResult(part, pooled ? { ...result, runs: [] } : result)) return;
    pooled?.pool.add(result.runs);
    this.settle(task, feed);
  }

  private settle(task: string, feed: Feed): void {
    if (!feed.isComplete || this.committed.has(task)) return;
    this.committed.set(task, feed.join());
    const pooled = this.poolOf(feed);
    if (pooled) pooled.holder ??= task;
  }

  private poolOf({ latest }: Feed): { pool: RunPool; holder?: string } | undefined {
    return latest?.pool && this.pools.get(latest.pool.name);
  }
}
