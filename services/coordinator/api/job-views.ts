import { type JobNews, PROTOCOL } from "../../../shared/cluster/protocol.js";
import type { JobRecord } from "../../../shared/cluster/store/job-store.js";
import type { AttemptView, JobDetail, JobStateName, JobSummary, WorkerView } from "../../../shared/cluster/views.js";
import { InputError } from "../../../shared/model/errors.js";
import type { Coordinator } from "../coordinator.js";

const PAGE = 200;
/** How far back a list looks for jobs in a given state. */
const MAX_SCANNED = 10_000;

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
    if (record.protocol === PROTOCOL) return record;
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
      attempts: attempts.map(settled),
      stages: report?.stages ?? record.stages ?? driver?.stageReports() ?? [],
      report,
    };
  }

  /** Answers as soon as the job ends or has something for the client that is `feeding` it, or else after `waitMs`. */
  async news(id: string, waitMs: number, feeding?: "attached" | "detached"): Promise<JobNews> {
    const driver = await this.coordinator.driverOf(id);
    if (driver && feeding && driver.spec.streamed.length > 0) await this.store.noteContact(id);
    const hasNews = (): boolean =>
      feeding !== undefined &&
      (driver?.work?.input !== undefined || (feeding === "detached" && !driver?.work?.needsClient));
    await driver?.until(hasNews, waitMs);
    const record = await this.record(id);
    const { report, result, fault } = record;
    const job = await this.summary(record);
    const work = record.state === "running" ? driver?.work : undefined;
    return { job, report, result, fault, input: feeding && work?.input, needsClient: work?.needsClient ?? false };
  }

  private get store() {
    return this.coordinator.around.store;
  }
}
