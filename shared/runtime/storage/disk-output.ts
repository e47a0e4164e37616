/** Output is written beside its place under a hidden name, and renamed once it is whole. */
import {
  chmodSync,
  closeSync,
  mkdirSync,
  openSync,
  promises,
  readdirSync,
  realpathSync,
  renameSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { InputError, ShardrankError } from "../../model/errors.js";
import { removeTemporary, trackTemporary, uniqueName } from "../temporary.js";
import { checkReplaceable, SUCCESS_MARKER } from "./names.js";
import type { Chunks, Storage } from "./storage.js";

export async function writeChunks(path: string, chunks: Chunks, mode?: number): Promise<void> {
  const descriptor = openSync(path, "w", mode);
  try {
    for await (const chunk of chunks) writeFileSync(descriptor, chunk);
  } finally {
    closeSync(descriptor);
  }
}

function explain(path: string, cause: NodeJS.ErrnoException): Error {
  if (!cause.syscall || cause.code === "EPIPE") return cause;
  const message = `Cannot write ${path}: ${cause.message.replace(/, \w+( '.*)?$/, "")}`;
  if (cause.code === "ENOSPC")
    return new ShardrankError("DISK_FULL", message, { cause, hint: "Free some space, or write elsewhere." });
  return new (cause.code === "EIO" ? ShardrankError : InputError)("UNWRITABLE_OUTPUT", message, { cause });
}

function existingAt(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch (error) {
    throw explain(path, error as NodeJS.ErrnoException);
  }
}

/** A rename replaces a file but not a folder with contents, so that one steps aside first, and back on failure. */
function replaceFolder(draft: string, target: string): void {
  const old = `${draft}.old`;
  renameSync(target, old);
  try {
    renameSync(draft, target);
  } catch (error) {
    renameSync(old, target);
    throw error;
  }
  removeTemporary(trackTemporary(old));
}

/** Fills a draft and puts it in the place of `path`, or of what `path` links to. */
async function publish(
  path: string,
  existing: Stats | undefined,
  fill: (draft: string) => Promise<void>,
): Promise<void> {
  const target = existing ? realpathSync(path) : resolve(path);
  const draft = trackTemporary(join(dirname(target), `.${basename(target).slice(0, 48)}.${uniqueName()}`));
  try {
    mkdirSync(dirname(target), { recursive: true });
    await fill(draft);
    if (existing) chmodSync(draft, existing.mode);
    (existing?.isDirectory() ? replaceFolder : renameSync)(draft, target);
  } catch (error) {
    throw explain(path, error as NodeJS.ErrnoException);
  } finally {
    removeTemporary(draft);
  }
}

export const writeFile: Storage["writeFile"] = async (path, chunks) => {
  const existing = existingAt(path);
  if (existing?.isDirectory()) {
    throw new InputError("OUTPUT_EXISTS", `${path} is a folder`, {
      hint: "End the path with / to write one file per reducer.",
    });
  }
  // The draft of a private file is private from its first byte.
  if (!existing || existing.isFile())
    return publish(path, existing, (draft) => writeChunks(draft, chunks, existing?.mode));
  // A device or a pipe can only be written to.
  return writeChunks(path, chunks).catch((error) => Promise.reject(explain(path, error)));
};

export const writeFolder: Storage["writeFolder"] = async (path, files) => {
  const existing = existingAt(path);
  const names = (): string[] =>
    readdirSync(path, { withFileTypes: true }).map((entry) => entry.name + (entry.isDirectory() ? "/" : ""));
  const check = (): void => existing && checkReplaceable(path, names());
  return publish(path, existing, async (draft) => {
    check();
    mkdirSync(draft, { mode: existing && existing.mode | 0o700 });
    for await (const { name, chunks } of files) await writeChunks(join(draft, name), chunks);
    writeFileSync(join(draft, SUCCESS_MARKER), "");
    // Again, for a file that someone saved there in the meantime.
    check();
  });
};

export const remove: Storage["remove"] = (path) =>
  promises
    .rm(path.replace(/(?<=.)\/+$/, ""), { recursive: true, force: true })
    .catch((error) => Promise.reject(explain(path, error)));
