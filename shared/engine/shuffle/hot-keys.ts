import type { Expression } from "../../model/expression.js";
import type { HotKey } from "../../model/report.js";
import type { Batch } from "../batch/batch.js";
import { selectionOf, spanLength, stringAt } from "../batch/vector.js";
import type { ExpressionContext } from "../expression/compile.js";
import { GroupKey } from "../keys/group-key.js";
import { compilePayload } from "../payload.js";

const ROWS_PER_SAMPLE = 128;
const MAX_TRACKED = 4096;
/** A key that a sample meets less often than this may be there by chance. */
const MIN_HITS = 4;
/** Longer keys go unreported, since each that is tracked is held whole. */
const MAX_KEY_BYTES = 2048;
const MAX_REPORTED = 8;
const MAX_LABEL_CHARACTERS = 100;

/** Up to `count` rows, one at a random-looking place in each equal stretch, so that periodic data does not fool it. */
export function sampleOf(batch: Batch, count: number): Batch {
  if (batch.rows <= count) return batch;
  const stride = batch.rows / count;
  const rows = Array.from({ length: count }, (_, item) =>
    Math.floor((item + ((item * item * Math.SQRT2) % 1)) * stride),
  );
  return batch.take(selectionOf(rows, batch.arena));
}

/** Estimates the largest groups of a task, for the report. It looks at ever fewer batches as the task goes on. */
export class HotKeys {
  private readonly groups = new Map<string, HotKey & { hits: number }>();
  private readonly groupKey: GroupKey;
  private readonly label: (batch: Batch) => number;
  private batches = 0;
  private nextSampled = 0;
  private rows = 0;
  /** The rows up to the last sample, and those of them that were looked at. */
  private coveredRows = 0;
  private sampledRows = 0;

  constructor(
    private readonly group: readonly Expression[],
    context: ExpressionContext,
  ) {
    this.groupKey = new GroupKey(group, context);
    this.label = compilePayload(group, context);
  }

  /** Takes rows that were judged. */
  observe(batch: Batch): void {
    this.rows += batch.rows;
    if (this.group.length === 0 || batch.rows === 0 || this.batches++ < this.nextSampled) return;
    this.nextSampled = this.batches + (this.batches >> 2);
    const sample = sampleOf(batch, ROWS_PER_SAMPLE);
    const keys = this.groupKey.keys(sample);
    const labels = this.label(sample);
    for (let row = 0; row < sample.rows; row++) {
      if (spanLength(keys, row) > MAX_KEY_BYTES) continue;
      const key = stringAt(keys, row, "latin1") as string;
      let found = this.groups.get(key);
      if (!found && this.groups.size < MAX_TRACKED) {
        found = {
          key: (stringAt(labels, row) as string).slice(0, MAX_LABEL_CHARACTERS),
          rows: 0,
          shuffledRows: 0,
          hits: 0,
        };
        this.groups.set(key, found);
      }
      if (!found) continue;
      found.rows += (this.rows - this.coveredRows) / sample.rows;
      found.hits++;
    }
    this.coveredRows = this.rows;
    this.sampledRows += sample.rows;
  }

  /** Notes how many rows of each hot group go into the shuffle. */
  countShuffled(count: (group: Buffer) => number): void {
    for (const [key, hot] of this.hottest()) hot.shuffledRows += count(Buffer.from(key, "latin1"));
  }

  /** Where nothing was pruned, every row was shuffled, and no one need have counted them. */
  report({ wasPruned = true } = {}): HotKey[] {
    return this.hottest().map(([, { key, rows: sampled, shuffledRows }]) => {
      const rows = Math.max(Math.round((sampled * this.rows) / this.coveredRows), shuffledRows);
      return { key, rows, shuffledRows: wasPruned ? shuffledRows : rows };
    });
  }

  private hottest(): [string, HotKey][] {
    const leastHits = this.sampledRows === this.rows ? 1 : MIN_HITS;
    const certain = [...this.groups].filter(([, { hits }]) => hits >= leastHits);
    return certain.sort(([, a], [, b]) => b.rows - a.rows).slice(0, MAX_REPORTED);
  }
}
