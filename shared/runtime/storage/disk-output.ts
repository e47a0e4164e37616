/** Output is written beside its place under a hidden name, and renamed once it is whole. */
import {
  chmodSync,
  closeSync,
  mkdirSync,
  openSync,
  readdirSync,
  realpathSync,
  renameSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { InputError, ShardrankError } from "../../model/errors.js";
import { removeTemporary, trackTemporary, uniqueName } from "../temporary.js";
import { checkReplaceable, SUCCESS_MARKER } from "./names.js";
import type { FolderFile, Storage } from "./storage.js";

export async function writeChunks(path: string, chunks: FolderFile["chunks"]): Promise<void> {
  const descriptor = openSync(path, "w");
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

/** Fills a draft and puts it in the place of `path`, or of what `path` links to. */
async function publish(path: string, fill: (draft: string, target: string) => Promise<void>): Promise<void> {
  const existing = statSync(path, { throwIfNoEntry: false });
  const target = existing ? realpathSync(path) : resolve(path);
  const draft = trackTemporary(join(dirname(target), `.${basename(target).slice(0, 64)}.${uniqueName()}`));
  try {
    mkdirSync(dirname(target), { recursive: true });
    await fill(draft, target);
    if (existing) chmodSync(draft, existing.mode);
    // A rename replaces a file but not a folder with contents, so that one steps aside first.
    if (existing?.isDirectory()) renameSync(target, trackTemporary(`${draft}.old`));
    renameSync(draft, target);
  } catch (error) {
    throw explain(path, error as NodeJS.ErrnoException);
  } finally {
    removeTemporary(draft);
    removeTemporary(`${draft}.old`);
  }
}

export const writeFile: Storage["writeFile"] = async (path, chunks) => {
  const existing = statSync(path, { throwIfNoEntry: false });
  if (existing?.isDirectory()) {
    throw new InputError("OUTPUT_EXISTS", `${path} is a folder`, {
      hint: "End the path with / to write one file per reducer.",
    });
  }
  if (!existing || existing.isFile()) return publish(path, (draft) => writeChunks(draft, chunks));
  // A device or a pipe can only be written to.
  return writeChunks(path, chunks).catch((error) => Promise.reject(explain(path, error)));
};

export const writeFolder: Storage["writeFolder"] = (path, files) =>
  publish(path, async (draft, target) => {
    if (statSync(target, { throwIfNoEntry: false })) checkReplaceable(path, readdirSync(target));
    mkdirSync(draft);
    for await (const { name, chunks } of files) await writeChunks(join(draft, name), chunks);
    writeFileSync(join(draft, SUCCESS_MARKER), "");
  });
