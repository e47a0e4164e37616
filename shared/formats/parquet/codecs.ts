import type { CompressionCodec } from "hyparquet";
import { bytes, bytesAt, kernels, type Pointer } from "../../kernels/heap.js";
import { unsupported } from "./faults.js";

/** Whether the input was sound and gave exactly `size` bytes. */
export type Decompress = (from: Pointer, length: number, to: Pointer, size: number) => boolean;

function throughLibrary(decompress: (input: Uint8Array, size: number) => Uint8Array): Decompress {
  return (from, length, to, size) => {
    try {
      const output = decompress(bytesAt(from, length), size);
      if (output.length === size) bytes.set(output, to);
      return output.length === size;
    } catch {
      return false;
    }
  };
}

async function throughZlib(name: "gunzipSync" | "brotliDecompressSync"): Promise<Decompress> {
  const zlib = await import("node:zlib");
  return throughLibrary((input, size) =>
    zlib[name](input, { maxOutputLength: size, chunkSize: size + zlib.constants.Z_MIN_CHUNK }),
  );
}

/** The two that warehouses use are kernels, which work in the heap without a copy. Undefined for no compression. */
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
      return throughLibrary((await import("hyparquet-compressors")).decompressLz4);
    case "LZ4_RAW":
      return throughLibrary((await import("hyparquet-compressors")).decompressLz4Raw);
    default:
      throw unsupported(
        where,
        `${codec ?? "an unknown"} compression`,
        "Write the file again with snappy, zstd or gzip.",
      );
  }
}
