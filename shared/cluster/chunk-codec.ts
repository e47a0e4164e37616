/** A chunk of streamed input on its way from a client to a coordinator: a header and then blocks, each after its length. */
import { encodeBlockBriefly } from "../formats/block-codec.js";
import type { Chunk } from "../tasks/stream/read-chunks.js";
import { PROTOCOL } from "./protocol.js";

export const CHUNK_TYPE = "application/octet-stream";

const LENGTH_BYTES = 4;

/** Writes each chunk over the one before it, since fresh memory costs more than filling it does. */
export class ChunkEncoder {
  private buffer = Buffer.alloc(0);
  private length = 0;

  /** All but the blocks travels as JSON, so that it means what it does everywhere else. */
  encode({ blocks, ...reading }: Chunk): Buffer {
    const pieces = blocks.map(({ piece, refusals }) => ({ piece, refusals }));
    this.length = 0;
    this.add(Buffer.from(JSON.stringify({ protocol: PROTOCOL, ...reading, pieces })));
    for (const { block } of blocks) this.add(encodeBlockBriefly(block));
    return this.buffer.subarray(0, this.length);
  }

  private add(part: Buffer): void {
    const end = this.length + LENGTH_BYTES + part.length;
    if (end > this.buffer.length) this.buffer = Buffer.concat([this.buffer.subarray(0, this.length)], 2 * end);
    this.buffer.set(part, this.buffer.writeUInt32LE(part.length, this.length));
    this.length = end;
  }
}

/** Neither part is checked yet. The blocks are views of `body`. */
export function splitChunk(body: Buffer): { header: unknown; blocks: Buffer[] } {
  let end = 0;
  function next(): Buffer {
    const start = end + LENGTH_BYTES;
    if (start <= body.length) end = start + body.readUInt32LE(end);
    if (start > body.length || end === start || end > body.length) throw new RangeError("a part has the wrong length");
    return body.subarray(start, end);
  }
  const header = JSON.parse(next().toString());
  const blocks: Buffer[] = [];
  while (end < body.length) blocks.push(next());
  return { header, blocks };
}
