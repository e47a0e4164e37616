/** Puts a query's result into a table's files. The query has finished by now, so it may have read that very table. */

import { basename, dirname, posix } from "node:path";
import { partitionFolder } from "../../shared/formats/hive/partitions.js";
import type { Result } from "../../shared/formats/output/result.js";
import { groupedBy, range } from "../../shared/model/collections.js";
import type { Outcome } from "../../shared/model/runner.js";
import type { PartitionSpec } from "../../shared/planner/sql/table-rows.js";
import { uniqueName } from "../../shared/runtime/owner.js";
import type { PublishMode } from "../../shared/runtime/storage/folders.js";
import { checkReplaceable, publishFolder, writeDraftFile } from "../../shared/runtime/storage/folders.js";
import { childPath } from "../../shared/runtime/storage/locations.js";
import { byPath, partName } from "../../shared/runtime/storage/names.js";
import { storage } from "../../shared/runtime/storage/storage.js";
import type { Fingerprint, Placement } from "../../shared/runtime/storage/store.js";
import { partitionsOf } from "./partitions.js";
import type { FileEncoder } from "./table-files.js";
import type { TableCommit, TableEntry } from "./warehouse.js";

export interface Write {
  outcome: Outcome;
  /** Whether the query ended in DISTRIBUTE BY, SORT BY or CLUSTER BY, and so gets a file for each reducer. */
  showsReducers: boolean;
  encoder: FileEncoder;
  partitionNames: string[];
  spec: PartitionSpec;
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

/** A file in a draft, and the folder of the table that it is for: `.` or a partition's. */
export interface DraftedFile extends Fingerprint {
  from: string;
  folder: string;
  extension: string;
}

export async function draftFiles(write: Write, draft: string): Promise<DraftedFile[]> {
  const { extension, encode } = write.encoder;
  const files: DraftedFile[] = [];
  for await (const { folder, parts } of sharesOf(write)) {
    for (const part of parts) {
      const from = childPath(draft, `${files.length}`);
      files.push({ from, folder, extension, ...(await writeDraftFile(from, encode(part))) });
    }
  }
  return files;
}

/** Numbered on from the folder's files, so that the order of names is the order of writing. No two writes share a name. */
function named(files: readonly DraftedFile[], earlier: readonly string[]): Placement[] {
  const first = earlier.reduce((next, name) => Math.max(next, Number(/^part-(\d{5,})/.exec(name)?.[1] ?? -1) + 1), 0);
  const suffix = uniqueName();
  return files.map((file, index) => ({ ...file, name: partName(first + index, `-${suffix}${file.extension}`) }));
}

/** Each folder changes whole or not at all, and none does unless all may. */
export async function publishExternal(
  location: string,
  files: readonly DraftedFile[],
  mode: PublishMode,
): Promise<void> {
  const folders = groupedBy(files, ({ folder }) =>
    folder === "." ? childPath(location, "") : childPath(location, folder, ""),
  );
  if (mode === "replace" && folders.size > 1) for (const folder of folders.keys()) await checkReplaceable(folder);
  for (const [folder, own] of folders) {
    await publishFolder(folder, named(own, mode === "add" ? await storage.namesIn(folder) : []), mode);
  }
}

/** Changes all the partitions at once. */
export function publishManaged(
  entry: TableEntry,
  files: readonly DraftedFile[],
  overwrite: boolean,
  commit: TableCommit,
): void {
  const folders = groupedBy(files, ({ folder }) => folder);
  const kept = entry.files.filter((file) => !overwrite || !folders.has(dirname(file)));
  const earlier = groupedBy(kept, dirname);
  const placements = [...folders].flatMap(([folder, own]) =>
    named(own, earlier.get(folder)?.map((file) => basename(file)) ?? []).map((file) => ({
      ...file,
      name: posix.join(folder, file.name),
    })),
  );
  const listed = [...kept, ...placements.map(({ name }) => name)];
  commit({ ...entry, files: listed.sort((a, b) => byPath(dirname(a), dirname(b))) }, placements);
}
