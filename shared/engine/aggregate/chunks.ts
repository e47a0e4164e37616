/** Reads what Buckets wrote. */
import { Arena, Region } from "../../kernels/arena.js";
import { bytes, kernels, type Pointer } from "../../kernels/heap.js";
import { SPAN_BYTES } from "../../kernels/layout.js";
import { KIB } from "../../model/limits.js";
import { batchRowsFor, takeColumns } from "../batch/frames.js";
import { pointerList, type Spans, setSpan, spanLength, spanStart } from "../batch/vector.js";
import type { Records } from "./group-states.js";

/** A bucket's number holds its lane from this bit up. */
export const LANE_SHIFT = 16;
const HEADER_BYTES = 4;
const BATCH_BYTES = 192 * KIB;

export interface Chunk {
  lane: number;
  bucket: number;
  start: Pointer;
  length: number;
}

export function chunkAt(keys: Spans, row: number): Chunk {
  const bucket = bytes.readUInt32BE(spanStart(keys, row));
  const start = spanStart(keys, row) + HEADER_BYTES;
  return { lane: bucket >>> LANE_SHIFT, bucket, start, length: spanLength(keys, row) - HEADER_BYTES };
}

/** Gathers the records of chunks, which may be tiny, into batches. */
export class RecordReader {
  private bytes = 0;
  private readonly region = new Region();
  private readonly arena = new Arena();

  /** A record has `width` parts. */
  constructor(
    private readonly width: number,
    private readonly take: (records: Records) => Promise<void> | undefined,
  ) {}

  add({ start, length }: Chunk): Promise<void> | undefined {
    bytes.copyWithin(this.region.reserve(this.bytes + length, this.bytes) + this.bytes, start, start + length);
    this.bytes += length;
    return this.bytes >= BATCH_BYTES ? this.flush() : undefined;
  }

  async flush(): Promise<void> {
    const { arena, width } = this;
    for (let { start } = this.region; this.bytes > 0; ) {
      arena.reset();
      const most = Math.min(batchRowsFor(width), Math.ceil(this.bytes / width));
      const columns = takeColumns(width, most, arena);
      const unread = arena.take(SPAN_BYTES);
      setSpan(unread, 0, start, this.bytes);
      const rows = kernels.unframeRecords(unread, most, pointerList(columns, arena), width);
      start = spanStart(unread, 0);
      this.bytes = spanLength(unread, 0);
      await this.take({ rows, columns, arena });
    }
  }

  dispose(): void {
    this.region.dispose();
    this.arena.dispose();
  }
}
