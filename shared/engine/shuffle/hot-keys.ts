import type { Expression } from "../../model/expression.js";
import type { HotKey } from "../../model/report.js";
import type { Batch } from "../batch/batch.js";
import { selectionOf, stringAt } from "../batch/vector.js";
import type { ExpressionContext } from "../expression/compile.js";
import { GroupKey } from "../keys/group-key.js";
import { compilePayload } from "../payload.js";

const ROWS_PER_SAMPLE = 128;
const MAX_TRACKED = 4096;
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
  private readonly groups = new Map<string, HotKey>();
  private readonly groupKey: GroupKey;
  private readonly label: (batch: Batch) => number;
  private batches = 0;
  private nextSampled = 0;
  private unsampledRows = 0;

  constructor(
    private readonly group: readonly Expression[],
    context: ExpressionContext,
  ) {
    this.groupKey = new GroupKey(group, context);
    this.label = compilePayload(group, context);
  }

  /** Takes rows that were judged. */
  observe(batch: Batch): void {
    this.unsampledRows += batch.rows;
    if (this.group.length === 0 || batch.rows === 0 || this.batches++ < this.nextSampled) return;
    this.nextSampled = this.batches + (this.batches >> 2);
    const sample = sampleOf(batch, ROWS_PER_SAMPLE);
    const keys = this.groupKey.keys(sample);
    const labels = this.label(sample);
    for (let row = 0; row < sample.rows; row++) {
      const key = stringAt(keys, row, "latin1") as string;
      let found = this.groups.get(key);
      if (!found && this.groups.size < MAX_TRACKED) {
        found = { key: (stringAt(labels, row) as string).slice(0, MAX_LABEL_CHARACTERS), rows: 0, shuffledRows: 0 };
        this.groups.set(key, found);
      }
      if (found) found.rows += this.unsampledRows / sample.rows;
    }
    this.unsampledRows = 0;
  }

  /** Notes how many rows of each hot group go into the shuffle. */
  countShuffled(count: (group: Buffer) => number): void {
    for (const [key, hot] of this.hottest()) hot.shuffledRows += count(Buffer.from(key, "latin1"));
  }

  report(): HotKey[] {
    return this.hottest().map(([, hot]) => ({ ...hot, rows: Math.max(Math.round(hot.rows), hot.shuffledRows) }));
  }

  private hottest(): [string, HotKey][] {
    return [...this.groups].sort(([, a], [, b]) => b.rows - a.rows).slice(0, MAX_REPORTED);
  }
}
