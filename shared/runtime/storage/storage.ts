import type { FileSource } from "../../model/table.js";
import { diskStorage } from "./disk.js";

/** A chunk needs to stay valid only until the next is asked for. */
export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

export interface FolderFile {
  name: string;
  chunks: Chunks;
}

/** Files and folders that appear whole or not at all. */
export interface Storage extends FileSource {
  /** All of a file, in memory of its own, or undefined if there is none. */
  readFile(path: string): Promise<Uint8Array | undefined>;
  /** The names of the files and folders directly in a folder, hidden ones too, in order. None if there is no folder. */
  namesIn(path: string): Promise<string[]>;
  /** Throws what writing a file, or a folder if the path ends with `/`, can already be seen to throw. Leaves nothing. */
  checkWritable(path: string): Promise<void>;
  /** Makes the folders above the file as needed. */
  writeFile(path: string, chunks: Chunks): Promise<void>;
  /** Replaces an earlier result at `path`, and ends with `_SUCCESS`. Refuses a folder that holds anything else. */
  writeFolder(path: string, files: AsyncIterable<FolderFile> | Iterable<FolderFile>): Promise<void>;
  /** Removes a file, or a folder with all that is in it, if it is there. The path is never a glob. */
  remove(path: string): Promise<void>;
}

export const isUrl = (path: string): boolean => path.startsWith("s3://");

/** A path or URL below another. `node:path` would fold the `//` of a URL. */
export const childPath = (folder: string, ...names: string[]): string =>
  [folder.replace(/\/$/, ""), ...names].join("/");

async function storageOf(path: string): Promise<Storage> {
  return isUrl(path) ? (await import("./s3.js")).s3Storage : diskStorage;
}

/** Paths on this machine, and `s3://` URLs. */
export const storage: Storage = {
  list: async (input) => (await storageOf(input)).list(input),
  open: async (file) => (await storageOf(file.path)).open(file),
  readFile: async (path) => (await storageOf(path)).readFile(path),
  namesIn: async (path) => (await storageOf(path)).namesIn(path),
  checkWritable: async (path) => (await storageOf(path)).checkWritable(path),
  writeFile: async (path, chunks) => (await storageOf(path)).writeFile(path, chunks),
  writeFolder: async (path, files) => (await storageOf(path)).writeFolder(path, files),
  remove: async (path) => (await storageOf(path)).remove(path),
};
