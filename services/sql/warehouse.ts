/**
 * The tables that scripts create. `.catalog/NAME.json` describes a table, and lists a managed one's files in `NAME/`.
 *
 * Files are never changed. A write makes new ones in a hidden draft, moves them in beside the old, and then renames a
 * new description into place. That rename is the commit: a reader sees the whole of the table before it, or after it.
 */
import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { InputError, quoted } from "../../shared/model/errors.js";
import { TABLE_NAME } from "../../shared/planner/sql/script/cursor.js";
import type { Storage } from "../../shared/planner/sql/script/statement.js";
import type { Schema } from "../../shared/planner/sql/table-rows.js";
import { removeTemporary, trackTemporary, uniqueName } from "../../shared/runtime/temporary.js";

const CATALOG_VERSION = 1;
/** A commit only renames files, so a lock this old was left by a process that died. */
const STALE_LOCK_MS = 30_000;
const LOCK_POLL_MS = 20;
/** Partition folders, then a part. Nothing that matches can lead out of the table's folder. */
const DATA_FILE = /^(\w+=[^/\\]*\/)*part-[\w.-]+$/;

export interface TableEntry extends Schema {
  /** Tells a table from a later one of the same name. */
  id: string;
  storage: Storage;
  /** An external table's folder or URL. Whatever is there is the table. */
  location?: string;
  /** A managed table's files, below its folder, in the order of its rows. */
  files: string[];
}

function flush(path: string): void {
  const descriptor = openSync(path, "r+");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

const namesIn = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);

export class Warehouse {
  private readonly root: string;

  constructor(folder: string) {
    this.root = resolve(folder);
  }

  folderOf(name: string): string {
    return join(this.root, name);
  }

  names(): string[] {
    return namesIn(join(this.root, ".catalog")).flatMap((file) => /^(\w+)\.json$/.exec(file)?.[1] ?? []);
  }

  read(name: string): TableEntry | undefined {
    const path = this.entryPath(name);
    if (!TABLE_NAME.test(name) || !existsSync(path)) return undefined;
    try {
      const { version, ...entry }: TableEntry & { version: number } = JSON.parse(readFileSync(path, "utf8"));
      if (version !== CATALOG_VERSION) throw new Error(`its version is ${version}, and not ${CATALOG_VERSION}`);
      if (!entry.files.every((file) => DATA_FILE.test(file)))
        throw new Error("it lists a file that is not the table's");
      return entry;
    } catch (cause) {
      throw new InputError("BAD_CATALOG", `Cannot read ${path}: ${(cause as Error).message}`, {
        cause,
        hint: "Use the release of shardrank that wrote it, or restore it from a backup.",
      });
    }
  }

  /** Dropping a managed table removes its folder, so it must not start out with anything else in it. */
  checkVacant(name: string): void {
    const folder = this.folderOf(name);
    if (!existsSync(folder) || (statSync(folder).isDirectory() && namesIn(folder).length === 0)) return;
    throw new InputError("OUTPUT_EXISTS", `${folder} exists, but is not a table of the warehouse`, {
      hint: "Move it away, choose another name or --warehouse, or read it with CREATE EXTERNAL TABLE.",
    });
  }

  /** Lends a hidden folder, from which `commit` can move files into a table. */
  async withDraft(use: (draft: string) => Promise<void>): Promise<void> {
    const draft = trackTemporary(join(this.root, `.draft-${uniqueName()}`));
    try {
      await use(draft);
    } finally {
      removeTemporary(draft);
    }
  }

  /**
   * Replaces a table's entry by what `change` makes of the current one, or drops the table if that is nothing. Files
   * that only the new entry lists come from the draft. Writers take turns, so none undoes another's change.
   */
  async commit(
    name: string,
    change: (current: TableEntry | undefined) => TableEntry | undefined,
    draft?: { folder: string; files: readonly string[] },
  ): Promise<void> {
    for (const file of draft?.files ?? []) flush(join(draft?.folder ?? "", file));
    const lock = await this.lock(name);
    try {
      const current = this.read(name);
      const next = change(current);
      if (next) this.publish(name, next, draft);
      else rmSync(this.entryPath(name), { force: true });
      const kept = new Set(next?.files);
      this.discard(name, current?.files.filter((file) => !kept.has(file)) ?? []);
      if (current && !next && !current.location) rmSync(this.folderOf(name), { recursive: true, force: true });
    } finally {
      removeTemporary(lock);
    }
  }

  private entryPath(name: string): string {
    return join(this.root, ".catalog", `${name}.json`);
  }

  private publish(name: string, entry: TableEntry, { folder = "", files = [] as readonly string[] } = {}): void {
    const unpublished = trackTemporary(`${this.entryPath(name)}.${uniqueName()}`);
    try {
      writeFileSync(unpublished, `${JSON.stringify({ version: CATALOG_VERSION, ...entry }, null, 2)}\n`);
      flush(unpublished);
      for (const file of files) {
        const target = join(this.folderOf(name), file);
        mkdirSync(dirname(target), { recursive: true });
        renameSync(join(folder, file), target);
      }
      renameSync(unpublished, this.entryPath(name));
    } catch (error) {
      this.discard(name, files);
      throw error;
    } finally {
      removeTemporary(unpublished);
    }
  }

  /** Removes files that no entry lists, and the folders that this leaves empty. */
  private discard(name: string, files: readonly string[]): void {
    for (const file of files) {
      try {
        rmSync(join(this.folderOf(name), file), { force: true });
        for (let folder = dirname(file); folder !== "."; folder = dirname(folder)) {
          rmdirSync(join(this.folderOf(name), folder));
        }
      } catch {
        // A folder that is still in use stays. So may a file, which is no longer part of the table.
      }
    }
  }

  private async lock(name: string): Promise<string> {
    const path = `${this.entryPath(name)}.lock`;
    for (;;) {
      try {
        mkdirSync(dirname(path), { recursive: true });
        if (mkdirSync(path, { recursive: true })) return trackTemporary(path);
      } catch (cause) {
        const message = `Cannot write the table ${quoted(name)}: ${(cause as Error).message}`;
        throw new InputError("UNWRITABLE_OUTPUT", message, { cause, hint: "Choose another --warehouse." });
      }
      const heldMs = Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now());
      if (heldMs > STALE_LOCK_MS) rmSync(path, { recursive: true, force: true });
      else await setTimeout(LOCK_POLL_MS);
    }
  }
}
