import { range } from "../../model/collections.js";
import { type Complaint, quoted, type RowFault } from "../../model/errors.js";
import type { Batch } from "./batch.js";
import { type Spans, spanBytes, stringAt } from "./vector.js";

export const SKIP_HINT = "Fix the row, or pass --on-bad-row skip.";

/** The option that would make sense of a cell, followed by a space, or nothing. */
function optionFor(text: string, wanted: "number" | "time"): string {
  if (wanted === "number")
    return /^[-+]?[\d.]*\d,\d[\d.,]*$/.test(text)
      ? "Say what comes before a fraction, with --decimal-mark '.' or ','. "
      : "";
  const isDate = /^(\d\d?[-/.]\w{1,3}[-/.]|[a-z]{3}-)\d\d/i.test(text);
  return isDate ? "Say how dates are written, as in --date-format dd/MM/yyyy or --date-format MM/dd/yyyy. " : "";
}

export function badCell(column: string, text: string, wanted: "number" | "time", hint = SKIP_HINT): Complaint {
  const noun = wanted === "number" ? "a number" : "a date or time";
  return {
    code: `BAD_${wanted.toUpperCase()}`,
    cause: `column ${quoted(column)} holds ${quoted(text)}, not ${noun}`,
    hint: optionFor(text, wanted) + hint,
  };
}

/** Ends a task at a bad row. */
export class RowError extends Error {
  constructor(readonly fault: RowFault) {
    super(fault.cause);
  }
}

/**
 * What becomes of bad rows: the first ends the task, or all are skipped and counted. Code that finds a bad cell calls
 * `add` and carries on with NULL; whoever is about to use the values calls `goodRows` first.
 */
export class Rejects {
  skipped = 0;
  first: RowFault | undefined;
  /** The first row that was skipped without being bad, such as one of totals. */
  firstPassed: RowFault | undefined;
  /** True while payload is computed. That happens for survivors only, so it must never decide whether a row is bad. */
  isIgnoring = false;
  /** Where in the input a position is, if it is in a file. */
  locate: (position: Buffer) => RowFault["place"] = () => undefined;
  private readonly pending = new Set<string>();
  private isHolding = false;
  private earliest: { position: string; fault: RowFault } | undefined;
  private judged: { batch: Batch; positions: Spans } | undefined;

  constructor(private readonly skips: boolean) {}

  add(batch: Batch, row: number, complaint: Complaint): void {
    if (this.isIgnoring) return;
    const position = this.positionAt(batch, row);
    if (this.pending.has(position)) return;
    this.pending.add(position);
    this.skipped += Number(this.skips);
    if (!this.first && (!this.earliest || position < this.earliest.position)) {
      this.earliest = { position, fault: this.faultAt(batch, row, complaint) };
    }
    if (!this.isHolding) this.release();
  }

  /** Ends the task at a row, whether or not bad rows are skipped. */
  stop(batch: Batch, row: number, complaint: Complaint): void {
    if (this.skips && !this.isIgnoring) throw new RowError(this.faultAt(batch, row, complaint));
    this.add(batch, row, complaint);
  }

  /** For a row that a reader leaves out of its batches. */
  addUnread(fault: RowFault): void {
    this.skipped += Number(this.skips);
    this.report(fault);
  }

  /** For a row that a reader leaves out, and that the user should hear of. */
  passOver(fault: RowFault): void {
    this.skipped++;
    this.firstPassed ??= fault;
  }

  /**
   * A batch is judged a column at a time, so the first bad cell to be found need not be in the first bad row. From here
   * until `release`, bad rows are only set aside.
   */
  hold(): void {
    this.isHolding = true;
  }

  /** Reports the earliest bad row since `hold`. */
  release(): void {
    const { earliest } = this;
    this.isHolding = false;
    this.earliest = undefined;
    if (earliest) this.report(earliest.fault);
  }

  faultAt(batch: Batch, row: number, complaint: Complaint): RowFault {
    return { ...complaint, place: this.locate(spanBytes(this.positionsOf(batch), row)) };
  }

  /** The rows that were not added since the last call, or undefined if none were. */
  goodRows(batch: Batch): number[] | undefined {
    if (this.pending.size === 0) return undefined;
    const good = range(batch.rows).filter((row) => !this.pending.has(this.positionAt(batch, row)));
    this.pending.clear();
    return good;
  }

  ignoring<T>(compute: () => T): T {
    const wasIgnoring = this.isIgnoring;
    this.isIgnoring = true;
    try {
      return compute();
    } finally {
      this.isIgnoring = wasIgnoring;
    }
  }

  private report(fault: RowFault): void {
    if (!this.skips) throw new RowError(fault);
    this.first ??= fault;
  }

  /** As text that orders as the bytes do. */
  private positionAt(batch: Batch, row: number): string {
    return stringAt(this.positionsOf(batch), row, "latin1") as string;
  }

  private positionsOf(batch: Batch): Spans {
    if (this.judged?.batch !== batch) this.judged = { batch, positions: batch.positions() };
    return this.judged.positions;
  }
}
