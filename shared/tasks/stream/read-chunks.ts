import type { Batch } from "../../engine/batch/batch.js";
import { Rejects, RowError } from "../../engine/batch/rejects.js";
import { selectionOf } from "../../engine/batch/vector.js";
import { compilePayload } from "../../engine/payload.js";
import { sampleOf } from "../../engine/shuffle/hot-keys.js";
import type { Cursor } from "../../formats/format.js";
import { type ErrorData, InputError, type RowFault, toErrorData } from "../../model/errors.js";
import { columnReference, type Expression } from "../../model/expression.js";
import type { Plan, Stage } from "../../model/plan.js";
import { type Block, type BlockStore, blockBytes } from "../../model/run.js";
import { type FileSource, fileAt } from "../../model/table.js";
import { type FilePiece, type MapTask, noCounts, type SampleTask, type TaskCounts } from "../../model/task.js";
import { readPiece } from "../source.js";
import { usedColumns } from "../used-columns.js";
import { RowBlockWriter } from "./row-blocks.js";

/** Enough of a probe to place boundaries by. */
const PROBE_ROWS = 128;
/** Reading a file touches none. */
const NO_BLOCKS: BlockStore = { put: Promise.reject, get: Promise.reject };

/** Rows of one of a task's pieces, keyed by their source positions. */
export interface PieceBlock {
  piece: number;
  block: Block;
  refusals?: Record<number, ErrorData>;
}

export interface Chunk {
  blocks: PieceBlock[];
  /** Of the whole task so far. */
  counts: TaskCounts;
  isLast: boolean;
  fault?: RowFault;
  skipped?: RowFault;
}

interface TaskReading {
  /** The columns that the stage can ask for. The rest are sent as NULL. */
  used: Set<string>;
  rejects: Rejects;
  counts: TaskCounts;
  isSample: boolean;
}

/** The columns that this file cannot give. Whether that is an error depends on what the mapper does with them. */
function refusalsOf(batch: Batch, values: readonly Expression[]): PieceBlock["refusals"] {
  const none = batch.take(selectionOf([], batch.arena));
  const refusals: [number, ErrorData][] = [];
  for (const { index } of values.filter((value) => value.kind === "column")) {
    try {
      none.column(index);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      refusals.push([index, toErrorData(error)]);
    }
  }
  return refusals.length > 0 ? Object.fromEntries(refusals) : undefined;
}

/**
 * Reads a client's files for the tasks that cannot. It copies cells and judges none, so steps, user functions and errors
 * stay with the mappers. The same task always gives the same chunks, so sending can resume at any of them.
 */
export class ChunkReader {
  /** Where the first record at or after an offset starts. Tasks come in order, so no start is ever a guess. */
  private readonly starts = new Map<string, number>();

  constructor(
    private readonly plan: Plan,
    private readonly files: FileSource,
  ) {}

  async *chunks(task: MapTask | SampleTask, inputs: readonly number[], chunkBytes: number): AsyncIterable<Chunk> {
    const isSample = task.kind === "sample";
    const pieces = isSample ? task.probes : task.pieces.map((piece) => ({ piece, input: task.input }));
    const rejects = new Rejects(this.plan.skipBadRows || isSample);
    const counts = noCounts();
    let blocks: PieceBlock[] = [];
    let bytes = 0;
    let fault: RowFault | undefined;
    for (const [index, { piece, input }] of pieces.entries()) {
      if (fault || !inputs.includes(input)) continue;
      const stage = this.plan.stages[task.stage];
      // Positions get their branch of a UNION ALL from the mapper.
      const alone = { ...stage, inputs: [stage.inputs[input]] };
      const reading = { used: usedColumns(stage, input), rejects, counts, isSample };
      try {
        for await (const own of this.blocks(alone, piece as FilePiece, reading)) {
          if (bytes >= chunkBytes && !isSample) {
            yield { blocks, counts: { ...counts }, isLast: false };
            [blocks, bytes] = [[], 0];
          }
          blocks.push({ ...own, piece: index });
          bytes += blockBytes(own.block);
        }
      } catch (error) {
        if (!(error instanceof RowError)) throw error;
        if (!isSample) fault = error.fault;
      }
    }
    yield { blocks, counts: { ...counts, rowsSkipped: rejects.skipped }, isLast: true, fault, skipped: rejects.first };
  }

  private async *blocks(
    stage: Stage,
    given: FilePiece,
    reading: TaskReading,
  ): AsyncIterable<Omit<PieceBlock, "piece">> {
    const { used, rejects, counts, isSample } = reading;
    const [{ source, columns }] = stage.inputs;
    const place = (offset: number): string => JSON.stringify([source, given.ordinal, offset]);
    const start = given.isAligned ? undefined : this.starts.get(place(given.start));
    // The file is the plan's own, so that a cluster cannot have its client read any other.
    const file = fileAt(this.plan.tables[(source as { table: number }).table], given.ordinal);
    const piece = start === undefined ? { ...given, file } : { ...given, file, start, isAligned: true };
    const values = columns.map(
      ({ name, type }, index): Expression =>
        used.has(name) ? columnReference(columns, index) : { kind: "literal", text: null, type },
    );
    const payload = compilePayload(values, { rejects });
    const output = new RowBlockWriter();
    const [ready] = output.ready;
    const cursor: Cursor = { bytesRead: 0 };
    const bytesBefore = counts.bytesRead;
    let refusals: PieceBlock["refusals"] | null = null;
    let failure: unknown;
    try {
      try {
        for await (const all of readPiece(
          { stage, input: 0, piece, files: this.files, cursor, used },
          { blocks: NO_BLOCKS, rejects },
        )) {
          const batch = isSample ? sampleOf(all, PROBE_ROWS) : all;
          if (refusals === null) refusals = refusalsOf(batch, values);
          output.add({ rows: batch.rows, arena: batch.arena, positions: batch.positions(), lines: payload(batch) });
          counts.rowsRead += batch.rows;
          counts.bytesRead = bytesBefore + cursor.bytesRead;
          if (isSample) break;
          for (const block of ready.splice(0)) yield { block, refusals };
        }
      } catch (error) {
        // The rows before a bad one are still sent, since a mapper may find an earlier fault among them.
        failure = error;
      }
      output.end();
      counts.bytesRead = bytesBefore + cursor.bytesRead;
      if (!isSample && cursor.nextOffset !== undefined) this.starts.set(place(given.end), cursor.nextOffset);
      for (const block of ready) yield { block, refusals: refusals ?? undefined };
      if (failure) throw failure;
    } finally {
      output.dispose();
    }
  }
}
