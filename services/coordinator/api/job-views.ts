import { KEPT_ATTEMPTS } from "../../../shared/cluster/job/attempt-log.js";
import { type JobNews, PROTOCOL, READABLE_PROTOCOLS } from "../../../shared/cluster/protocol.js";
import type { JobRecord } from "../../../shared/cluster/store/job-store.js";
import type { AttemptView, JobDetail, JobStateName, JobSummary, WorkerView } from "../../../shared/cluster/views.js";
import { InputError } from "../../../shared/model/errors.js";
import { s3Endpoint } from "../../../shared/runtime/storage/locations.js";
import type { Coordinator } from "../coordinator.js";

const PAGE = 200;
/** How far back a list looks for jobs in a given state. */
const MAX_SCANNED = 10_000;

/** What a client is given at once of the tasks that it runs itself. */
const MAX_CLIENT_TASKS = 256;

/** Oldest first. Where there are too many, those that committed give way to those that did not. */
function latestOf(attempts: AttemptView[]): AttemptView[] {
  const byAge = (a: AttemptView, b: AttemptView): number => a.startedMs - b.startedMs;
  const interest = ({ state }: AttemptView): number => (state === "committed" ? 0 : state === "running" ? 1 : 2);
  return attempts
    .sort((a, b) => interest(a) - interest(b) || byAge(a, b))
    .slice(-KEPT_ATTEMPTS)
    .sort(byAge);
}

/** What the API says of jobs: from the record, and for a running job from its driver too. */
export class JobViews {
  constructor(private readonly coordinator: Coordinator) {}

  async record(id: string): Promise<JobRecord> {
    const record = await this.store.record(id);
    if (!record) {
      throw new InputError("NO_SUCH_JOB", `There is no job ${id}`, {
        hint: "It may have expired. `jobs list` shows the rest.",
      });
    }
    const isReadable = record.state !== "running" && READABLE_PROTOCOLS.includes(record.protocol);
    if (record.protocol === PROTOCOL || isReadable) return record;
    throw new InputError(
      "INCOMPATIBLE",
      `Job ${id} is of protocol ${record.protocol}, and this coordinator of ${PROTOCOL}`,
      {
        hint: "Ask a coordinator of the job's version, or cancel the job.",
      },
    );
  }

  async list(limit: number, state: JobStateName | undefined): Promise<JobSummary[]> {
    const records: JobRecord[] = [];
    const count = state ? PAGE : limit;
    for (let offset = 0; records.length < limit && offset < MAX_SCANNED; offset += count) {
      const ids = await this.store.listed(offset, count);
      const found = await Promise.all(ids.map((id) => this.store.record(id, "summary")));
      records.push(...found.flatMap((record) => (record && (!state || record.state === state) ? [record] : [])));
      if (ids.length < count) break;
    }
    const workers = await this.store.workers();
    return Promise.all(records.slice(0, limit).map((record) => this.summary(record, workers)));
  }

  async summary(record: JobRecord, known?: readonly WorkerView[]): Promise<JobSummary> {
    const { id, name, state, createdMs, finishedMs, retries, error } = record;
    const progress = record.progress ?? { phase: state, fraction: 0, rowsRead: 0, bytesRead: 0 };
    const summary = { id, name, state, createdMs, finishedMs, retries, error, progress };
    const driver = state === "running" ? await this.coordinator.driverOf(id) : undefined;
    if (!driver) return summary;
    const [attempts, workers] = await Promise.all([this.store.attempts(id), known ?? this.store.workers()]);
    return { ...summary, progress: driver.progress(attempts), waitingFor: driver.waitingFor(workers) };
  }

  async detail(id: string): Promise<JobDetail> {
    const [record, attempts, workers] = await Promise.all([
      this.record(id),
      this.store.attempts(id),
      this.store.workers(),
    ]);
    const { report, finishedMs } = record;
    const driver = await this.coordinator.driverOf(id);
    const settled = (attempt: AttemptView): AttemptView => {
      if (attempt.state !== "running") return attempt;
      if (!workers.some((worker) => worker.id === attempt.worker)) return { ...attempt, state: "lost", finishedMs };
      return finishedMs ? { ...attempt, state: "discarded", finishedMs } : attempt;
    };
    return {
      ...(await this.summary(record, workers)),
      attempts: latestOf([...attempts.map(settled), ...(driver?.history.attempts.latest ?? [])]),
      stages: report?.stages ?? record.stages ?? driver?.stageReports() ?? [],
      report,
    };
  }

  /** Answers as soon as the job ends or has something for the client that is `feeding` it, or else after `waitMs`. */
  async news(id: string, waitMs: number, feeding?: "attached" | "detached"): Promise<JobNews> {
    const driver = await this.coordinator.driverOf(id);
    if (driver && feeding && driver.spec.streamed.length > 0) await this.store.noteContact(id);
    const hasNews = (): boolean =>
      feeding !== undefined && (driver?.wantsClient || (feeding === "detached" && !driver?.history.needsClient));
    await driver?.until(hasNews, waitMs);
    const record = await this.record(id);
    const { report, result, fault, replan } = record;
    const job = await this.summary(record);
    const history = record.state === "running" ? driver?.history : undefined;
    const folder = result && this.store.spill?.folderOf(id).path;
    return {
      job,
      report,
      result,
      fault,
      replan,
      exchange: folder ? { folder, endpoint: s3Endpoint() } : undefined,
      input: feeding && history?.streams.input,
      tasks: feeding && history && [...history.clientTasks.values()].slice(0, MAX_CLIENT_TASKS),
      needsClient: history?.needsClient ?? false,
    };
  }

  private get store() {
    return this.coordinator.around.store;
  }
}
