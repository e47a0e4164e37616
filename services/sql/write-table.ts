/** Puts a query's result into a table's files. The query has finished by now, so it may have read that very table. */
import { dirname, join } from "node:path";
import { partitionFolder } from "../../shared/formats/hive/partitions.js";
import type { Result } from "../../shared/formats/output/result.js";
import { range } from "../../shared/model/collections.js";
import type { Outcome } from "../../shared/model/runner.js";
import type { PartitionSpec } from "../../shared/planner/sql/table-rows.js";
import { byPath, partName } from "../../shared/runtime/storage/names.js";
import { childPath, type FolderFile, storage } from "../../shared/runtime/storage/storage.js";
import { uniqueName } from "../../shared/runtime/temporary.js";
import { partitionsOf } from "./partitions.js";
import type { FileEncoder } from "./table-files.js";
import type { TableEntry, Warehouse } from "./warehouse.js";

export interface Write {
  outcome: Outcome;
  /** Whether the query ended in DISTRIBUTE BY, SORT BY or CLUSTER BY, and so gets a file for each reducer. */
  showsReducers: boolean;
  encoder: FileEncoder;
  partitionNames: string[];
  spec: PartitionSpec;
  overwrite: boolean;
}

/** The rows for one folder of a table: `.` or a partition's. */
interface Share {
  folder: string;
  parts: Result[];
}

async function* sharesOf({ outcome, showsReducers, partitionNames, spec }: Write): AsyncIterable<Share> {
  const folderOf = (dynamic: (string | null)[]): string =>
    spec.map((value, place) => partitionFolder(partitionNames[place], value ?? dynamic.shift() ?? null)).join("/") ||
    ".";
  const dynamicCount = spec.filter((value) => value === undefined).length;
  if (dynamicCount > 0) {
    for await (const { values, rows } of partitionsOf(outcome, dynamicCount)) {
      yield { folder: folderOf([...values]), parts: [rows] };
    }
    return;
  }
  const ofReducer = (reducer: number): Result => ({
    ...outcome,
    runs: outcome.runs.filter((run) => run.partition === reducer),
  });
  // Any other partitioning depends on the machine, which the order of a table's rows must not.
  yield { folder: folderOf([]), parts: showsReducers ? range(outcome.partitions).map(ofReducer) : [outcome] };
}

/** Numbered on from the folder's files, so that the order of names is the order of writing. No two writes share a name. */
async function filesFor({ parts }: Share, folder: string, { encoder, overwrite }: Write): Promise<FolderFile[]> {
  const earlier = overwrite ? [] : await storage.namesIn(folder);
  const first = earlier.reduce((next, name) => Math.max(next, Number(/^part-(\d{5})/.exec(name)?.[1] ?? -1) + 1), 0);
  const suffix = `-${uniqueName()}${encoder.extension}`;
  return parts.map((part, index) => ({ name: partName(first + index, suffix), chunks: encoder.encode(part) }));
}

/** Each folder is replaced whole or not at all, and only if an earlier job wrote what is in it. */
export async function writeExternal(location: string, write: Write): Promise<void> {
  for await (const share of sharesOf(write)) {
    const folder = share.folder === "." ? location : childPath(location, share.folder);
    const files = await filesFor(share, folder, write);
    if (write.overwrite) await storage.writeFolder(folder, files);
    else for (const { name, chunks } of files) await storage.writeFile(childPath(folder, name), chunks);
  }
}

/** Changes all the partitions at once. `base` gives the entry to add to, from the one that the warehouse has by then. */
export function writeManaged(
  { name, warehouse }: { name: string; warehouse: Warehouse },
  write: Write,
  base: (current: TableEntry | undefined) => TableEntry,
): Promise<void> {
  return warehouse.withDraft(async (draft) => {
    const files: string[] = [];
    for await (const share of sharesOf(write)) {
      for (const file of await filesFor(share, join(warehouse.folderOf(name), share.folder), write)) {
        files.push(share.folder === "." ? file.name : `${share.folder}/${file.name}`);
        await storage.writeFile(join(draft, share.folder, file.name), file.chunks);
      }
    }
    const replaced = new Set(write.overwrite ? files.map(dirname) : []);
    const change = (current: TableEntry | undefined): TableEntry => {
      const entry = base(current);
      const kept = entry.files.filter((file) => !replaced.has(dirname(file)));
      return { ...entry, files: [...kept, ...files].sort((a, b) => byPath(dirname(a), dirname(b))) };
    };
    await warehouse.commit(name, change, { folder: draft, files });
  });
}
