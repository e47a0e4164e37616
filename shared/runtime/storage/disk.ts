import {
  closeSync,
  existsSync,
  fstatSync,
  openSync,
  promises,
  readdirSync,
  readSync,
  realpathSync,
  type Stats,
  statSync,
} from "node:fs";
import { join, resolve } from "node:path";
import { InputError } from "../../model/errors.js";
import type { FileInfo, FileReader } from "../../model/table.js";
import { checkWritable, remove, writeFile, writeFolder } from "./disk-output.js";
import { byPath, inputChanged, isGlob, isHidden, noSuchInput } from "./names.js";
import type { Storage } from "./storage.js";

/** Mistakes that the user can mend, as opposed to a failing disk. */
const REASONS: Record<string, string> = {
  ENOENT: "there is no such file or folder",
  EACCES: "permission is denied",
  ENOTDIR: "part of the path is not a folder",
  EISDIR: "it is a folder",
  ELOOP: "its links form a loop",
  ENAMETOOLONG: "the name is too long",
};

function explain(label: string, cause: unknown): unknown {
  const reason = REASONS[(cause as NodeJS.ErrnoException).code ?? ""];
  return reason ? new InputError("UNREADABLE_INPUT", `Cannot read ${label}: ${reason}`, { cause }) : cause;
}

function reading<T>(label: string, action: () => T): T {
  try {
    return action();
  } catch (cause) {
    throw explain(label, cause);
  }
}

function ifPresent<T>(path: string, read: Promise<T>): Promise<T | undefined> {
  return read.catch((cause) => (cause.code === "ENOENT" ? undefined : Promise.reject(explain(path, cause))));
}

const infoOf = (label: string, { size, mtimeMs }: Stats): FileInfo => ({
  path: resolve(label),
  label,
  size,
  modifiedMs: mtimeMs,
});

/** Follows links, except one back to a folder that the walk is already `inside`. */
function walk(path: string, inside: readonly string[] = []): FileInfo[] {
  const stats = reading(path, () => statSync(path));
  if (!stats.isDirectory()) return stats.isFile() ? [infoOf(path, stats)] : [];
  const real = realpathSync(path);
  if (inside.includes(real)) return [];
  const names = reading(path, () => readdirSync(path)).filter((name) => !isHidden(name));
  return names.flatMap((name) => walk(join(path, name), [...inside, real]));
}

async function list(input: string): Promise<FileInfo[]> {
  let paths = [input];
  if (isGlob(input) && !existsSync(input)) {
    const { expandGlob } = await import("./disk-glob.js");
    paths = reading(input, () => expandGlob(input));
  }
  const files = [...new Map(paths.flatMap((path) => walk(path)).map((file) => [file.path, file])).values()];
  if (files.length === 0) throw noSuchInput(input);
  return files.sort((a, b) => byPath(a.path, b.path));
}

/** Reads block the thread, which is a pool's: from the page cache that is much quicker than a round trip to libuv's. */
async function open(file: FileInfo): Promise<FileReader> {
  const descriptor = reading(file.label, () => openSync(file.path, "r"));
  return {
    async read(into, offset) {
      let filled = 0;
      for (let count = 1; count > 0 && filled < into.length; filled += count) {
        count = readSync(descriptor, into, filled, into.length - filled, offset + filled);
      }
      return filled;
    },
    async close() {
      const { size, mtimeMs } = fstatSync(descriptor);
      closeSync(descriptor);
      if (size !== file.size || mtimeMs !== file.modifiedMs) throw inputChanged(file.label);
    },
  };
}

export const diskStorage: Storage = {
  list,
  open,
  readFile: (path) => ifPresent(path, promises.readFile(path)),
  namesIn: async (path) => ((await ifPresent(path, promises.readdir(path))) ?? []).sort(byPath),
  checkWritable,
  writeFile,
  writeFolder,
  remove,
};
