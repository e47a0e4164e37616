import { besideTables } from "../../shared/formats/table-columns.js";
import { InputError, quoted } from "../../shared/model/errors.js";
import { foldName, suggest } from "../../shared/model/names.js";
import type { Input } from "../../shared/model/options.js";
import { badOption } from "../../shared/model/quantities.js";
import type { Table } from "../../shared/model/table.js";
import type {} from "../../shared/planner/sql/bind/context.js";
import { isUrl, parseLocation } from "../../shared/runtime/storage/locations.js";
import { makeTemporaryFolder, removeTemporary } from "../../shared/runtime/temporary.js";
import type { Session } from "../library/session.js";
import { isPathList } from "../library/session.js";
import { openStored } from "./table-files.js";
import { type TableEntry, Warehouse } from "./warehouse.js";

const MAX_NAMES_LISTED = 20;

export interface StoredTable {
  entry: TableEntry;
  warehouse: Warehouse;
}

/** The tables that one script can name: those of `--table`, its temporary ones, and the warehouse's, in that order. */
export class Tables {
  /** The folders of the stored tables that statements have read. */
  readonly opened = new Set<string>();
  private readonly bound = new Map<string, Input>();
  /** Under `--explain`: the tables as the statements so far would have left them. */
  private readonly pretended = new Map<string, StoredTable | undefined>();
  private readonly lasting: Warehouse;
  private temporary: { folder: string; warehouse: Warehouse } | undefined;

  constructor(
    private readonly session: Session,
    bindings: Iterable<readonly [string, Input]>,
    given = "warehouse",
  ) {
    const folder = parseLocation(given);
    if (isUrl(folder)) throw badOption("--warehouse", folder, "a folder on this machine");
    this.lasting = new Warehouse(folder);
    for (const [name, input] of bindings) {
      if (this.isBound(foldName(name))) throw new InputError("BAD_OPTION", `--table gives ${quoted(name)} twice`);
      this.bound.set(foldName(name), input);
    }
  }

  /** The paths and globs of `--table`. */
  get boundPaths(): string[] {
    const inputs = [...this.bound.values()].flatMap((input): unknown => (isPathList(input) ? input : [input]));
    return inputs.filter((input) => typeof input === "string").map(parseLocation);
  }

  /** Where the tables lie that exist before the script starts, whether or not it reads them. */
  get paths(): string[] {
    return [...this.boundPaths, ...this.lasting.folders];
  }

  isBound(name: string): boolean {
    return this.bound.has(name);
  }

  warehouse(isTemporary: boolean): Warehouse {
    if (!isTemporary) return this.lasting;
    if (this.temporary) return this.temporary.warehouse;
    const folder = makeTemporaryFolder();
    this.temporary = { folder, warehouse: new Warehouse(folder) };
    return this.temporary.warehouse;
  }

  stored(name: string): StoredTable | undefined {
    if (this.pretended.has(name)) return this.pretended.get(name);
    for (const warehouse of [this.temporary?.warehouse, this.lasting]) {
      const entry = warehouse?.read(name);
      if (warehouse && entry) return { entry, warehouse };
    }
    return undefined;
  }

  pretend(name: string, table: StoredTable | undefined): void {
    this.pretended.set(name, table);
  }

  unknown(name: string): InputError {
    const names = [...this.bound.keys(), ...(this.temporary?.warehouse.names() ?? []), ...this.lasting.names()];
    const known = names.length > 0 ? ` The tables are ${names.slice(0, MAX_NAMES_LISTED).map(quoted).join(", ")}.` : "";
    return new InputError("UNKNOWN_TABLE", `There is no table ${quoted(name)}`, {
      hint: `${suggest(name, names)}Pass --table NAME=PATH, or create it.${known}`,
    });
  }

  close(): void {
    if (this.temporary) removeTemporary(this.temporary.folder);
  }

  async open(name: string): Promise<Table> {
    const input = this.bound.get(name);
    if (input !== undefined) return this.openBound(input);
    const stored = this.stored(name);
    if (!stored) throw this.unknown(name);
    const { entry, warehouse } = stored;
    const table = await openStored(name, entry, warehouse.folderOf(name), this.session.options);
    const folder = entry.location ?? warehouse.folderOf(name);
    this.opened.add(folder);
    await this.session.protect(folder, table.files);
    return table;
  }

  /** A name in `--types` that this table lacks may be for another. */
  private async openBound(input: Input): Promise<Table> {
    let table = await this.session.open(input);
    for (const other of this.bound.values()) {
      if (other !== input && table.typeInfo?.unmatched?.length)
        table = besideTables(table, [await this.session.open(other)]);
    }
    return table;
  }
}
