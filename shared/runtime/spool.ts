import { statSync } from "node:fs";
import { basename, join } from "node:path";
import type { FileInfo } from "../model/table.js";
import { writeChunks } from "./storage/disk-write.js";
import { makeTemporaryFolder, removeTemporary } from "./temporary.js";

/** Keeps input that can be read only once, such as stdin, in a file: tasks then split it, and a stage can run again. */
export class Spool {
  private folder: string | undefined;
  private count = 0;

  /** The label's extension tells the format. */
  async add(label: string, chunks: AsyncIterable<Uint8Array>): Promise<FileInfo> {
    this.folder ??= makeTemporaryFolder();
    const path = join(this.folder, `${this.count++}-${basename(label)}`);
    await writeChunks(path, chunks);
    const { size, mtimeMs } = statSync(path);
    return { path, label, size, modifiedMs: mtimeMs };
  }

  dispose(): void {
    if (this.folder) removeTemporary(this.folder);
  }
}
