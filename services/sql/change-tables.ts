/** The statements that change tables. Under `--explain` they record their plans, and change nothing. */
import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { type InputError, quoted } from "../../shared/model/errors.js";
import type { Plan } from "../../shared/model/plan.js";
import { badOption } from "../../shared/model/quantities.js";
import type { Node } from "../../shared/planner/expression/ast.js";
import type { Bound } from "../../shared/planner/sql/logical.js";
import { blaming } from "../../shared/planner/sql/script/cursor.js";
import type { CreateTable, Insert, Name, Statement, Storage } from "../../shared/planner/sql/script/statement.js";
import {
  checkSchema,
  partitionSpecOf,
  rowsForInsert,
  rowsForNewTable,
  type Schema,
} from "../../shared/planner/sql/table-rows.js";
import { childPath, isUrl, storage } from "../../shared/runtime/storage/storage.js";
import type { Session } from "../library/session.js";
import { encoderFor } from "./table-files.js";
import type { StoredTable, Tables } from "./tables.js";
import type { TableEntry } from "./warehouse.js";
import { type Write, writeExternal, writeManaged } from "./write-table.js";

export interface Script {
  session: Session;
  tables: Tables;
  plan(query: Node, adapt?: (rows: Bound) => Bound): Promise<Plan>;
}

type Target = Pick<Write, "spec" | "overwrite"> & Pick<Schema, "partitionColumns"> & { storage: Storage };

async function runInto(
  { session }: Script,
  plan: Plan,
  target: Target,
  store: (write: Write) => Promise<void>,
): Promise<void> {
  if (session.explained) return void session.explained.push(plan);
  const outcome = await session.run(plan);
  try {
    await store({
      ...target,
      outcome,
      showsReducers: plan.stages[plan.stages.length - 1].partitioning.kind === "bucket",
      encoder: await encoderFor(target.storage, outcome, session.options.signal),
      partitionNames: target.partitionColumns.map((column) => column.name),
    });
  } finally {
    await outcome.release();
  }
}

function checkUnbound({ text, blame }: Name, tables: Tables): void {
  if (!tables.isBound(text)) return;
  throw blame("READ_ONLY_TABLE", `The table ${quoted(text)} comes from --table, and can only be read`);
}

const exists = ({ text, blame }: Name): InputError =>
  blame("TABLE_EXISTS", `The table ${quoted(text)} exists already`, `Run DROP TABLE IF EXISTS ${text} first.`);

/** A relative location is fixed now, so that the table means the same from any folder. */
function locationOf(given: string): string {
  const path = given.replace(/^file:(\/\/)?/, "").replace(/^s3[an]:/, "s3:");
  if (isUrl(path)) return path;
  if (path !== "" && !/^\w+:\/\//.test(path)) return resolve(path);
  throw badOption("A location", given, "a folder on this machine or an s3:// URL");
}

export async function createTable(statement: CreateTable & Statement, script: Script): Promise<void> {
  const { table, storage, query, blame } = statement;
  const { tables, session } = script;
  const name = table.text;
  const warehouse = tables.warehouse(statement.isTemporary);
  if (tables.isBound(name) || tables.stored(name)) {
    if (statement.ifNotExists) return;
    checkUnbound(table, tables);
    throw exists(table);
  }
  const given = statement.location;
  const location = given === undefined ? undefined : blaming(blame, () => locationOf(given));
  if (!location && !session.explained) blaming(table.blame, () => warehouse.checkVacant(name));

  const partitionColumns = statement.partitionColumns.map(({ name, type = "string" }) => ({ name: name.text, type }));
  const entry: TableEntry = {
    id: randomUUID(),
    columns: statement.columns,
    partitionColumns,
    storage,
    location,
    files: [],
  };
  const adopt = (given: Bound): Bound => {
    const { rows, ...schema } = rowsForNewTable(given, statement);
    Object.assign(entry, schema);
    return rows;
  };
  const plan = query === undefined ? undefined : await script.plan(query, adopt);
  checkSchema(entry, statement);
  const fresh = (current: TableEntry | undefined): TableEntry => {
    // Another process may have created it since the check above.
    if (current && (plan || !statement.ifNotExists)) throw exists(table);
    return current ?? entry;
  };
  if (session.explained) tables.pretend(name, { entry, warehouse });
  if (!plan) return session.explained ? undefined : warehouse.commit(name, fresh);
  const target = { ...entry, spec: entry.partitionColumns.map(() => undefined), overwrite: true };
  await runInto(script, plan, target, async (write) => {
    entry.columns = write.encoder.columns.slice(0, entry.columns.length);
    if (!location) return writeManaged({ name, warehouse }, write, fresh);
    await writeExternal(location, write);
    await warehouse.commit(name, fresh);
  });
}

function existing(table: Name, tables: Tables): StoredTable {
  checkUnbound(table, tables);
  const stored = tables.stored(table.text);
  if (stored) return stored;
  const { code, message, hint } = tables.unknown(table.text);
  throw table.blame(code, message, hint);
}

export async function insert(statement: Insert, script: Script): Promise<void> {
  const { table, overwrite } = statement;
  const { entry, warehouse } = existing(table, script.tables);
  const spec = partitionSpecOf(entry, statement);
  const plan = await script.plan(statement.query, (rows) => rowsForInsert(rows, entry, spec, statement));
  const same = (current: TableEntry | undefined): TableEntry => {
    if (current?.id === entry.id) return current;
    throw table.blame("TABLE_CHANGED", `The table ${quoted(table.text)} was dropped while this statement ran`);
  };
  await runInto(script, plan, { ...entry, spec, overwrite }, (write) =>
    entry.location ? writeExternal(entry.location, write) : writeManaged({ name: table.text, warehouse }, write, same),
  );
}

export async function insertDirectory(statement: Statement & { kind: "directory" }, script: Script): Promise<void> {
  const location = blaming(statement.blame, () => locationOf(statement.path));
  const target = { storage: statement.storage, partitionColumns: [], spec: [], overwrite: true };
  const plan = await script.plan(statement.query);
  if (!script.session.explained) await storage.checkWritable(childPath(location, ""));
  await runInto(script, plan, target, (write) => writeExternal(location, write));
}

export async function dropTable({ table, ifExists }: Statement & { kind: "drop" }, script: Script): Promise<void> {
  const { tables, session } = script;
  checkUnbound(table, tables);
  const stored = tables.stored(table.text);
  // Hive lets this pass too, and scripts that start by dropping their own tables rely on it.
  if (!stored && !ifExists) session.options.onNotice?.(`There is no table ${quoted(table.text)} to drop`);
  if (session.explained) tables.pretend(table.text, undefined);
  else await stored?.warehouse.commit(table.text, () => undefined);
}
