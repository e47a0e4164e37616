import type { FileSource } from "../../model/table.js";
import { diskStorage } from "./disk.js";

/** Files and folders that appear whole or not at all. */
export interface Storage extends FileSource {
  writeFile(path: string, chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<void>;
  /** Replaces an earlier result at `path`, and ends with `_SUCCESS`. Refuses a folder that holds anything else. */
  writeFolder(path: string, files: AsyncIterable<FolderFile> | Iterable<FolderFile>): Promise<void>;
}

export interface FolderFile {
  name: string;
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

export const isUrl = (path: string): boolean => path.startsWith("s3://");

async function storageOf(_path: string): Promise<Storage> {
  return diskStorage;
}

/** Paths on this machine, and `s3://` URLs. */
export const storage: Storage = {
  list: async (input) => (await storageOf(input)).list(input),
  open: async (file) => (await storageOf(file.path)).open(file),
  writeFile: async (path, chunks) => (await storageOf(path)).writeFile(path, chunks),
  writeFolder: async (path, files) => (await storageOf(path)).writeFolder(path, files),
};
