/** A chunk of streamed input on its way from a client to a coordinator. */
import { Packr } from "msgpackr";
import { encodeBlock } from "../formats/block-codec.js";
import type { Chunk } from "../tasks/stream/read-chunks.js";
import { PROTOCOL } from "./protocol.js";

export const CHUNK_TYPE = "application/msgpack";

const packr = new Packr({ useRecords: false });

/** All but the blocks travels as JSON, so that it means what it does everywhere else. */
export function encodeChunk({ blocks, ...reading }: Chunk): Buffer {
  const pieces = blocks.map(({ piece, refusals }) => ({ piece, refusals }));
  const header = JSON.stringify({ protocol: PROTOCOL, ...reading, pieces });
  return packr.pack([header, ...blocks.map(({ block }) => encodeBlock(block))]);
}

/** Neither part is checked yet. */
export function splitChunk(body: Uint8Array): { header: unknown; blocks: Uint8Array[] } {
  const [header, ...blocks] = packr.unpack(body);
  return { header: JSON.parse(header), blocks };
}
