/** Output is written under a hidden name, and renamed once it is whole. */
import {
  accessSync,
  chmodSync,
  closeSync,
  constants,
  mkdirSync,
  openSync,
  promises,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import { InputError, ShardrankError } from "../../model/errors.js";
import { removeTemporary, trackTemporary, uniqueName } from "../temporary.js";
import { checkReplaceable, SUCCESS_MARKER } from "./names.js";
import type { Chunks, Storage } from "./storage.js";

export async function writeChunks(path: string, chunks: Chunks, mode?: number, flags = "w"): Promise<void> {
  const descriptor = openSync(path, flags, mode);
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

const DRAFT_PREFIX = ".shardrank-draft-";

const draftIn = (folder: string): string => trackTemporary(join(folder, DRAFT_PREFIX + uniqueName()));

/** What a folder holds, but for drafts. A subfolder's name ends with `/`. */
const contentsOf = (folder: string): string[] =>
  readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith(DRAFT_PREFIX))
    .map((entry) => entry.name + (entry.isDirectory() ? "/" : ""));

/** A device, a pipe or an open descriptor, which the shell may have pointed at a log, can only be added to. */
const isReplaced = (path: string, existing: Stats): boolean =>
  existing.isFile() && !/^\/dev\/(stdout|stderr|fd\/\d+)$/.test(path);

function refuseFolder(path: string, existing: Stats | undefined): void {
  if (!existing?.isDirectory()) return;
  throw new InputError("OUTPUT_EXISTS", `${path} is a folder`, {
    hint: "End the path with / to write one file per reducer.",
  });
}

/** Only a trial tells: permission bits say nothing to root, nor of a full disk or a file system such as /proc. */
function tryDraftIn(folder: string): void {
  while (!statSync(folder, { throwIfNoEntry: false })) folder = dirname(folder);
  const draft = draftIn(folder);
  try {
    writeFileSync(draft, "\n");
  } finally {
    removeTemporary(draft);
  }
}

export const checkWritable: Storage["checkWritable"] = async (path) => {
  const existing = existingAt(path);
  if (!path.endsWith("/")) refuseFolder(path, existing);
  try {
    if (existing?.isDirectory()) {
      checkReplaceable(path, contentsOf(path));
      tryDraftIn(path);
    } else if (existing && !isReplaced(path, existing)) {
      accessSync(path, constants.W_OK);
    } else {
      tryDraftIn(existing ? dirname(realpathSync(path)) : resolve(path));
    }
  } catch (error) {
    throw explain(path, error as NodeJS.ErrnoException);
  }
};

/** A rename replaces a file but not a folder with contents, so that one steps aside first, and back on failure. */
function swapFolder(draft: string, target: string): void {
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

/** The marker goes first and comes last, so the folder is complete exactly when it has one. */
function swapFiles(draft: string, target: string): void {
  for (const name of [SUCCESS_MARKER, ...contentsOf(target)]) rmSync(join(target, name), { force: true });
  const parts = readdirSync(draft).filter((name) => name !== SUCCESS_MARKER);
  for (const name of [...parts, SUCCESS_MARKER]) renameSync(join(draft, name), join(target, name));
}

/** False if the draft lies in a mount point, or in a folder whose parent cannot be written. */
function movesOut(draft: string, beside: string): boolean {
  try {
    renameSync(draft, beside);
    return true;
  } catch {
    return false;
  }
}

/** Puts a draft that lies inside a folder in its place. The working folder stays, since a shell may stand in it. */
function replaceFolder(draft: string, target: string): void {
  const beside = draftIn(dirname(target));
  try {
    if (target !== process.cwd() && movesOut(draft, beside)) swapFolder(beside, target);
    else swapFiles(draft, target);
  } finally {
    removeTemporary(beside);
  }
}

/** Fills a draft and puts it in the place of `path`, or of what `path` links to. */
async function publish(
  path: string,
  existing: Stats | undefined,
  fill: (draft: string) => Promise<void>,
): Promise<void> {
  const target = existing ? realpathSync(path) : resolve(path);
  const draft = draftIn(existing?.isDirectory() ? target : dirname(target));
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
  refuseFolder(path, existing);
  // The draft of a private file is private from its first byte.
  if (!existing || isReplaced(path, existing))
    return publish(path, existing, (draft) => writeChunks(draft, chunks, existing?.mode));
  return writeChunks(path, chunks, undefined, "a").catch((error) => Promise.reject(explain(path, error)));
};

export const writeFolder: Storage["writeFolder"] = async (path, files) => {
  const existing = existingAt(path);
  const check = (): void => existing && checkReplaceable(path, contentsOf(path));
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
