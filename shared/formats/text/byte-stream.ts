import { KIB } from "../../model/limits.js";
import type { FileInfo, FileSource } from "../../model/table.js";

/** How a text file's bytes become UTF-8. */
export interface TextLayout {
  compression?: "gzip";
}

/** A file's text from some offset on. Offsets count the bytes of the decoded text. */
export interface ByteStream {
  /** Fills `into`, unless the text ends first, and returns the byte count. */
  read(into: Uint8Array): Promise<number>;
  /** How far into the stored file the stream has got. */
  readonly storedOffset: number;
  close(): Promise<void>;
}

export const withoutCompression = (path: string): string => path.replace(/\.gz$/i, "");

export function textLayoutOf(file: FileInfo): TextLayout {
  return /\.gz$/i.test(file.path) ? { compression: "gzip" } : {};
}

/** Text that has to be decoded can only be read from its start. */
export const isSeekable = (layout: TextLayout): boolean => layout.compression === undefined;

export async function openText(file: FileInfo, layout: TextLayout, files: FileSource, offset = 0): Promise<ByteStream> {
  const reader = await files.open(file);
  const stored = {
    storedOffset: isSeekable(layout) ? offset : 0,
    async read(into: Uint8Array): Promise<number> {
      const count = await reader.read(
        into.subarray(0, Math.max(0, file.size - stored.storedOffset)),
        stored.storedOffset,
      );
      stored.storedOffset += count;
      return count;
    },
    close: () => reader.close(),
  };
  return isSeekable(layout) ? stored : (await import("./decode.js")).decode(stored, file, offset);
}

/** The number of the line that holds `offset`. */
export async function countLines(
  file: FileInfo & { layout: TextLayout },
  offset: number,
  files: FileSource,
): Promise<number> {
  const stream = await openText(file, file.layout, files);
  try {
    const buffer = Buffer.allocUnsafe(256 * KIB);
    let line = 1;
    for (let left = offset, count = 1; left > 0 && count > 0; left -= count) {
      count = await stream.read(buffer.subarray(0, Math.min(left, buffer.length)));
      const text = buffer.subarray(0, count);
      for (let at = text.indexOf(10); at >= 0; at = text.indexOf(10, at + 1)) line++;
    }
    return line;
  } finally {
    await stream.close();
  }
}
