import type { CompressionCodec } from "hyparquet";
import { bytes, bytesAt, kernels, type Pointer } from "../../kernels/heap.js";
import { unsupported } from "./faults.js";

/** Whether the input was sound and gave exactly `size` bytes. */
export type Decompress = (from: Pointer, length: number, to: Pointer, size: number) => boolean;

async function throughZlib(name: "gunzipSync" | "brotliDecompressSync"): Promise<Decompress> {
  const zlib = await import("node:zlib");
  return (from, length, to, size) => {
    try {
      const options = { maxOutputLength: size, chunkSize: size + zlib.constants.Z_MIN_CHUNK };
      return zlib[name](bytesAt(from, length), options).copy(bytes, to) === size;
    } catch {
      return false;
    }
  };
}

const lz4: Decompress = (...args) => kernels.decompressLz4(...args) !== 0;

/** Hadoop puts two sizes in front of each block: uncompressed, then stored. */
const hadoopLz4: Decompress = (from, length, to, size) => {
  const [end, limit] = [from + length, to + size];
  while (from + 8 < end) {
    const [whole, stored] = [bytes.readUInt32BE(from), bytes.readUInt32BE(from + 4)];
    if (from + 8 + stored > end || to + whole > limit || !lz4(from + 8, stored, to, whole)) return false;
    from += 8 + stored;
    to += whole;
  }
  return from === end && to === limit;
};

/** Undefined for no compression. */
export async function loadCodec(codec: CompressionCodec, where: string): Promise<Decompress | undefined> {
  switch (codec) {
    case "UNCOMPRESSED":
      return undefined;
    case "SNAPPY":
      return (...args) => kernels.decompressSnappy(...args) !== 0;
    case "ZSTD":
      return (...args) => kernels.decompressZstd(...args) !== 0;
    case "GZIP":
      return throughZlib("gunzipSync");
    case "BROTLI":
      return throughZlib("brotliDecompressSync");
    case "LZ4":
      // Writers disagreed on whether this name means Hadoop's framing.
      return (...args) => hadoopLz4(...args) || lz4(...args);
    case "LZ4_RAW":
      return lz4;
    default:
      throw unsupported(
        where,
        `${codec ?? "an unknown"} compression`,
        "Write the file again with snappy, zstd or gzip.",
      );
  }
}
