import { createReadStream, statSync } from "node:fs";
import { openTable } from "../../shared/formats/table.js";
import { InputError, ShardrankError } from "../../shared/model/errors.js";
import type { Input, JobOptions, ReadOptions } from "../../shared/model/options.js";
import type { Plan } from "../../shared/model/plan.js";
import { parseMilliseconds } from "../../shared/model/quantities.js";
import type { Outcome } from "../../shared/model/runner.js";
import type { FileInfo, Table } from "../../shared/model/table.js";
import { Spool } from "../../shared/runtime/spool.js";
import { isUrl, storage } from "../../shared/runtime/storage/storage.js";
import { type LocalOptions, runLocally } from "../local/runner.js";

/** Turns a request into plans, and has the session run them. Each one that it yields is a result for the user. */
export type Command = (session: Session) => AsyncIterable<Plan>;

const isPathList = (input: Input): input is string[] =>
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
  private stdin: Promise<FileInfo> | undefined;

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

  async table(input: Input, options: ReadOptions = this.options): Promise<Table> {
    if (typeof input !== "string" && !isPathList(input)) {
      const { openRows } = await import("./rows-input.js");
      return openRows(input as Iterable<object>, options, this.spool, this.options.signal);
    }
    const found: FileInfo[][] = [];
    for (const path of typeof input === "string" ? [input] : input) found.push(await this.list(path));
    return openTable(found.flat(), options, storage);
  }

  /** The caller releases the outcome. */
  async run(plan: Plan): Promise<Outcome> {
    const { options } = this;
    const outcome = options.cluster
      ? await (await import("../client/run.js")).runOnCluster(plan, options)
      : await runLocally(plan, options);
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

  private async list(path: string): Promise<FileInfo[]> {
    if (path !== "-") return isPipe(path) ? [await this.spool.add(path, createReadStream(path))] : storage.list(path);
    this.stdin ??= this.spool.add("stdin", process.stdin);
    return [await this.stdin];
  }
}
