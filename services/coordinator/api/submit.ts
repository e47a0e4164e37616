import { randomUUID } from "node:crypto";
import { digestOf, jobIdOf, MAX_ATTACHED_BYTES } from "../../../shared/cluster/protocol.js";
import { outputFormatOf } from "../../../shared/formats/output/writers.js";
import { sum } from "../../../shared/model/collections.js";
import { InputError } from "../../../shared/model/errors.js";
import { MAX_SPLITS, MIB } from "../../../shared/model/limits.js";
import { PLAN_VERSION, type Plan } from "../../../shared/model/plan.js";
import { parseMilliseconds, showBytes } from "../../../shared/model/quantities.js";
import type { FileInfo } from "../../../shared/model/table.js";
import { fromFirstRoot, outputWithinRoots, outsideRoots, withinRoots } from "../../../shared/runtime/data-roots.js";
import { inputChanged } from "../../../shared/runtime/storage/names.js";
import { storage } from "../../../shared/runtime/storage/storage.js";
import type { Coordinator } from "../coordinator.js";
import { planRequest } from "./plan-request.js";
import type { Request } from "./schemas.js";

/** Tasks this short let a small job in between a large one's, and give a worker that joins late something to do. */
const MAX_SPLIT_BYTES = 256 * MIB;
const MAX_INPUT_BYTES = MAX_SPLITS * MAX_SPLIT_BYTES;
/** A job submitted before its workers have started should still be able to use a few. */
const DEFAULT_SLOTS = 2;
const FILES_AT_ONCE = 32;

/** A client's path names the cluster's file only if the size and the time agree too. */
async function isReadable({ path, size, modifiedMs }: FileInfo, roots: readonly string[]): Promise<boolean> {
  if (!withinRoots(path, roots)) return false;
  const [found] = await storage.list(path).catch(() => []);
  return found?.path === path && found.size === size && found.modifiedMs === modifiedMs;
}

async function firstUnreadable(files: readonly FileInfo[], roots: readonly string[]): Promise<FileInfo | undefined> {
  for (let first = 0; first < files.length; first += FILES_AT_ONCE) {
    const some = files.slice(first, first + FILES_AT_ONCE);
    const place = (await Promise.all(some.map((file) => isReadable(file, roots)))).indexOf(false);
    if (place >= 0) return some[place];
  }
  return undefined;
}

/** The tables that the client has to send. */
async function streamedTables({ tables }: Plan, request: Request, roots: readonly string[]): Promise<number[]> {
  const { attached = {}, canStream } = request;
  const streamed: number[] = [];
  for (const [index, table] of tables.entries()) {
    const files = table.files.filter(({ path }) => !Object.hasOwn(attached, path));
    const file = request.streamed?.includes(index) ? files[0] : await firstUnreadable(files, roots);
    if (file && !canStream) throw withinRoots(file.path, roots) ? inputChanged(file.label) : outsideRoots(file.label);
    if (file) streamed.push(index);
  }
  return streamed;
}

function checkedOutput(path: string | undefined, roots: readonly string[]): string | undefined {
  if (path === undefined) return undefined;
  outputWithinRoots(fromFirstRoot(path, roots), roots);
  return fromFirstRoot(path, roots);
}

function checkPlan({ version, tables }: Plan, { attached = {} }: Request): void {
  if (version !== PLAN_VERSION) {
    throw new InputError("INCOMPATIBLE", `The plan is of version ${version}, but the cluster takes ${PLAN_VERSION}`, {
      hint: "Run one version of shardrank everywhere.",
    });
  }
  if (sum(tables, ({ files }) => sum(files, (file) => file.size)) > MAX_INPUT_BYTES) {
    throw new InputError("INPUT_TOO_LARGE", `A job on a cluster may read ${showBytes(MAX_INPUT_BYTES)} at most`);
  }
  if (sum(Object.values(attached), (text) => Buffer.byteLength(text, "base64")) > MAX_ATTACHED_BYTES) {
    throw new InputError("BAD_REQUEST", `Attached files may come to ${MAX_ATTACHED_BYTES} bytes at most`);
  }
}

/** Starts a job, and returns its id. The same key with the same request names the same job. */
export async function submit(coordinator: Coordinator, request: Request, key: string | undefined): Promise<string> {
  const { store, roots, log } = coordinator.around;
  const id = jobIdOf(key ?? randomUUID());
  const digest = digestOf(JSON.stringify(request));
  let [earlier, slots] = await Promise.all([store.digest(id), coordinator.slots()]);
  if (!earlier) {
    const { output, format, report, timeout, attached } = request;
    const delivery = {
      output: checkedOutput(output, roots),
      report: checkedOutput(report, roots),
      format: outputFormatOf(output, format),
    };
    const timeoutMs = timeout === undefined ? undefined : parseMilliseconds("timeout", timeout);
    const plan = await planRequest(request, roots);
    checkPlan(plan, request);
    const streamed = await streamedTables(plan, request, roots);
    const shape = {
      mapSlots: slots.mapper || DEFAULT_SLOTS,
      reduceSlots: slots.reducer || DEFAULT_SLOTS,
      maxSplitBytes: MAX_SPLIT_BYTES,
    };
    const name =
      request.name ?? [plan.stages.at(-1)?.name, plan.tables[0]?.files[0]?.label].filter(Boolean).join(" of ");
    const outline = { plan: { ...plan, tables: [] }, budgetBytes: coordinator.budgetBytes, attached };
    earlier = await store.create(id, digest, name, outline, {
      ...delivery,
      tables: plan.tables,
      shape,
      streamed,
      timeoutMs,
    });
    log.info({ job: id, stages: plan.stages.length, streamedTables: streamed.length }, "job submitted");
  }
  if (earlier !== digest) throw new InputError("KEY_REUSED", "This Idempotency-Key was used for a different request");
  return id;
}
