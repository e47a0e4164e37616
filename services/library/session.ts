import { createReadStream, statSync } from "node:fs";
import { openTable } from "../../shared/formats/table.js";
import { InputError, ShardrankError } from "../../shared/model/errors.js";
import type { Input, JobOptions, ReadOptions } from "../../shared/model/options.js";
import type { Plan } from "../../shared/model/plan.js";
import { parseMilliseconds } from "../../shared/model/quantities.js";
import type { Outcome } from "../../shared/model/runner.js";
import type { FileInfo, Table } from "../../shared/model/table.js";
import { checkUnread, destinationsOf } from "../../shared/runtime/destinations.js";
import { Spool } from "../../shared/runtime/spool.js";
import { isUrl, parseLocation } from "../../shared/runtime/storage/locations.js";
import { storage } from "../../shared/runtime/storage/storage.js";
import { type LocalOptions, runLocally } from "../local/runner.js";
import type { SpooledRows } from "./rows-input.js";

/** Turns a request into plans, and has the session run them. Each one that it yields is a result for the user. */
export type Command = (session: Session) => AsyncIterable<Plan>;

export type OpenTable = (input: Input, options?: ReadOptions) => Promise<Table>;

/** Faults that no other choice of columns or types could mend. */
const CERTAIN_FAULTS = /^(BAD_(JSON|ENCODING|COMPRESSION)|RECORD_TOO_LARGE|TOO_|INPUT_CHANGED)/;

const mayComeFromSample = (error: unknown): error is InputError =>
  error instanceof InputError && !CERTAIN_FAULTS.test(error.code);

const columnsOfPlan = ({ tables }: Plan): string => JSON.stringify(tables.map((table) => table.columns));

export const isPathList = (input: Input): input is string[] =>
  Array.isArray(input) && input.length > 0 && input.every((item) => typeof item === "string");

function isPipe(path: string): boolean {
  try {
    return !isUrl(path) && statSync(path).isFIFO();
  } catch {
    return false; // Listing the path will say what is wrong with it.
  }
}

/** What one request holds while it lasts: its deadline, and the copies of inputs that can be read only once. */
export class Session {
  readonly options: JobOptions & LocalOptions;
  /** Set under `--explain`. A command then adds to it each plan that it would have run itself, and changes nothing. */
  explained: Plan[] | undefined;
  private readonly spool = new Spool();
  private readonly deadline: NodeJS.Timeout | undefined;
  private readonly pipes = new Map<string, Promise<FileInfo>>();
  private readonly rows = new Map<Input, Promise<SpooledRows>>();
  private readonly replans = new WeakMap<Plan, () => Promise<Plan>>();

  constructor(options: JobOptions & LocalOptions) {
    if (options.detach && !options.cluster) throw new InputError("BAD_OPTION", "--detach needs --cluster");
    this.options = options;
    if (options.timeout === undefined) return;
    const late = new AbortController();
    const error = new ShardrankError("TIMEOUT", `The job did not finish within its timeout of ${options.timeout}`);
    this.deadline = setTimeout(
      () => late.abort(error),
      Math.min(parseMilliseconds("--timeout", options.timeout), 2 ** 31 - 1),
    ).unref();
    this.options = {
      ...options,
      signal: AbortSignal.any(options.signal ? [options.signal, late.signal] : [late.signal]),
    };
  }

  /** Opens a table with columns that are certain, which for JSON takes a scan of every row. */
  readonly table: OpenTable = (input, options) => this.open(input, options);

  /**
   * Builds a plan without that scan, for `run` to take. The tables that `build` opens may get their columns from a
   * sample, so it must keep none of them and change nothing: it is called again if the sample misled it.
   */
  async plan(build: (open: OpenTable) => Promise<Plan>): Promise<Plan> {
    if (this.options.detach) return build(this.table);
    let isSampled = false;
    const onSample = (): void => {
      isSampled = true;
    };
    try {
      const plan = await build((input, options) => this.open(input, options, onSample));
      if (isSampled) this.replans.set(plan, () => build(this.table));
      return plan;
    } catch (error) {
      if (isSampled && mayComeFromSample(error)) return build(this.table);
      throw error;
    }
  }

  /** The caller releases the outcome. */
  async run(plan: Plan): Promise<Outcome> {
    const { options } = this;
    let outcome: Outcome;
    try {
      outcome = options.cluster
        ? await (await import("../client/run.js")).runOnCluster(plan, options)
        : await runLocally(plan, options);
    } catch (error) {
      const replan = this.replans.get(plan);
      if (!replan || !mayComeFromSample(error)) throw error;
      const sure = await replan();
      if (error.code !== "COLUMNS_CHANGE" && columnsOfPlan(sure) === columnsOfPlan(plan)) throw error;
      return this.run(sure);
    }
    const { rowsSkipped, firstSkipped } = outcome.report;
    if (rowsSkipped > 0)
      options.onNotice?.(
        `Skipped ${rowsSkipped} bad ${rowsSkipped === 1 ? "row" : "rows"}. The first is at ${firstSkipped}`,
      );
    return outcome;
  }

  close(): void {
    clearTimeout(this.deadline);
    this.spool.dispose();
  }

  private async open(input: Input, options: ReadOptions = this.options, onSample?: () => void): Promise<Table> {
    const { signal } = this.options;
    if (typeof input !== "string" && !isPathList(input)) {
      const { openRows, spoolRows } = await import("./rows-input.js");
      const spooled = this.rows.get(input) ?? spoolRows(input, options, this.spool, signal);
      this.rows.set(input, spooled);
      return openRows(await spooled, options, { signal, onSample });
    }
    const found: FileInfo[][] = [];
    for (const path of typeof input === "string" ? [input] : input) found.push(await this.list(path));
    return openTable(found.flat(), options, storage, { signal, onSample });
  }

  /** Refuses an input that the request's outputs would replace, or become part of. */
  protect(input: string, files?: readonly FileInfo[]): Promise<void> {
    return checkUnread(destinationsOf(this.options), input, files);
  }

  private async list(given: string): Promise<FileInfo[]> {
    const path = parseLocation(given);
    const files = path === "-" || isPipe(path) ? undefined : await storage.list(path);
    await this.protect(path, files);
    if (files) return files;
    const spooled =
      this.pipes.get(path) ??
      (path === "-" ? this.spool.add("stdin", process.stdin) : this.spool.add(path, createReadStream(path)));
    this.pipes.set(path, spooled);
    return [await spooled];
  }
}
