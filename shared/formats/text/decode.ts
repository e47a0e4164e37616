import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { InputError } from "../../model/errors.js";
import { KIB } from "../../model/limits.js";
import type { FileInfo } from "../../model/table.js";
import type { ByteStream } from "./byte-stream.js";

const CHUNK_BYTES = 256 * KIB;

async function* chunksOf(stream: ByteStream): AsyncIterable<Uint8Array> {
  for (;;) {
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
    const count = await stream.read(chunk);
    if (count === 0) return;
    yield chunk.subarray(0, count);
  }
}

/** The decompressed text of a stream, from `offset` on. */
export function decode(stored: ByteStream, file: FileInfo, offset: number): ByteStream {
  const source = Readable.from(chunksOf(stored), { highWaterMark: 1 });
  const decoded = pipeline(source, createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
  const chunks: AsyncIterator<Uint8Array> = decoded[Symbol.asyncIterator]();
  let held: Uint8Array = new Uint8Array();
  let unwanted = offset;
  const refill = async (): Promise<boolean> => {
    const { done, value } = await chunks.next().catch((cause) => {
      if (!String(cause.code).startsWith("Z_")) throw cause;
      throw new InputError("BAD_COMPRESSION", `${file.label} cannot be decompressed: ${cause.message}`, {
        hint: "The file is cut short or damaged, or its extension is wrong.",
      });
    });
    if (done) return false;
    held = value.subarray(unwanted);
    unwanted -= value.length - held.length;
    return true;
  };
  return {
    get storedOffset() {
      return stored.storedOffset;
    },
    async read(into) {
      let filled = 0;
      while (filled < into.length && (held.length > 0 || (await refill()))) {
        const part = held.subarray(0, into.length - filled);
        into.set(part, filled);
        filled += part.length;
        held = held.subarray(part.length);
      }
      return filled;
    },
    async close() {
      decoded.destroy();
      if (!source.closed) await new Promise((resolve) => source.destroy().once("close", resolve));
      await stored.close();
    },
  };
}
