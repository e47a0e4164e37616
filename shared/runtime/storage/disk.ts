import { closeSync, fstatSync, openSync, readdirSync, readSync, type Stats, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { InputError } from "../../model/errors.js";
import type { FileInfo, FileReader } from "../../model/table.js";
import { writeFile, writeFolder } from "./disk-output.js";
import { byPath, inputChanged, isGlob, isHidden, noSuchInput } from "./names.js";
import type { Storage } from "./storage.js";

/** Mistakes that the user can mend, as opposed to a failing disk. */
const REASONS: Record<string, string> = {
  ENOENT: "there is no such file or folder",
  EACCES: "permission is denied",
  ENOTDIR: "part of the path is not a folder",
  ELOOP: "its links form a loop",
  ENAMETOOLONG: "the name is too long",
};

function reading<T>(label: string, action: () => T): T {
  try {
    return action();
  } catch (cause) {
    const reason = REASONS[(cause as NodeJS.ErrnoException).code ?? ""];
    throw reason ? new InputError("UNREADABLE_INPUT", `Cannot read ${label}: ${reason}`, { cause }) : cause;
  }
}

const infoOf = (label: string, { size, mtimeMs }: Stats): FileInfo => ({
  path: resolve(label),
  label,
  size,
  modifiedMs: mtimeMs,
});

function walk(path: string): FileInfo[] {
  const stats = reading(path, () => statSync(path));
  if (!stats.isDirectory()) return stats.isFile() ? [infoOf(path, stats)] : [];
  return reading(path, () => readdirSync(path)).flatMap((name) => (isHidden(name) ? [] : walk(join(path, name))));
}

async function list(input: string): Promise<FileInfo[]> {
  let paths = [input];
  if (isGlob(input) && !statSync(input, { throwIfNoEntry: false })) {
    const { glob } = await import("tinyglobby");
    const matches = await glob(input, { onlyFiles: false, expandDirectories: false, absolute: input.startsWith("/") });
    const named = new Set(input.split("/"));
    paths = matches.filter((match) =>
      match.split("/").every((name) => !isHidden(name) || name === ".." || named.has(name)),
    );
  }
  const files = [...new Map(paths.flatMap(walk).map((file) => [file.path, file])).values()];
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

export const diskStorage: Storage = { list, open, writeFile, writeFolder };
