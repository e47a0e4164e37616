/** Polls the API, draws the page, and handles its few actions. */
import type { ClusterStatus, JobDetail, JobSummary } from "../../../../shared/cluster/views.js";
import { ask, hasToken, isRefusal, Refusal, setToken } from "./api.js";
import { patch } from "./dom.js";
import { dashboardScreen, type Snapshot, tokenScreen } from "./screen.js";
import { Throughput } from "./throughput.js";

const POLL_MS = 1000;
const LISTED_JOBS = 100;

const throughput = new Throughput();
let snapshot: Snapshot | undefined;
let timer: number | undefined;
let latestRequest = 0;

const jobPath = (id: string): string => `jobs/${encodeURIComponent(id)}`;

const explain = (error: unknown): string =>
  error instanceof Refusal ? error.message : "The coordinator does not answer";

async function fetchJob(id: string): Promise<JobDetail | undefined> {
  try {
    return await ask<JobDetail>(jobPath(id));
  } catch (error) {
    if (isRefusal(error, 400, 404)) return undefined;
    throw error;
  }
}

async function fetchSnapshot(): Promise<Snapshot> {
  const [cluster, running, recent] = await Promise.all([
    ask<ClusterStatus>("cluster"),
    // Asked for apart, since a long job soon falls out of the newest hundred.
    ask<{ jobs: JobSummary[] }>(`jobs?limit=${LISTED_JOBS}&state=running`),
    ask<{ jobs: JobSummary[] }>(`jobs?limit=${LISTED_JOBS}`),
  ]);
  const atMs = Date.now();
  const jobs = [...new Map([...running.jobs, ...recent.jobs].map((job) => [job.id, job])).values()];
  const id = location.hash.slice(1) || jobs[0]?.id;
  return { cluster, jobs, chosen: id ? await fetchJob(id) : undefined, atMs };
}

async function refresh(): Promise<void> {
  clearTimeout(timer);
  const request = ++latestRequest;
  const answer = await fetchSnapshot().then(
    (fetched) => ({ fetched }),
    (error: unknown) => ({ error }),
  );
  if (request !== latestRequest) return;
  if ("fetched" in answer) {
    snapshot = answer.fetched;
    throughput.add(snapshot.cluster.totals, snapshot.atMs);
    patch(document.body, dashboardScreen(snapshot, throughput));
  } else if (isRefusal(answer.error, 401)) {
    patch(document.body, tokenScreen(hasToken()));
    return;
  } else {
    patch(document.body, dashboardScreen(snapshot, throughput, `${explain(answer.error)}. Trying again…`));
  }
  timer = window.setTimeout(refresh, POLL_MS);
}

async function cancel(id: string): Promise<void> {
  if (!confirm(`Cancel ${snapshot?.chosen?.name || id}?`)) return;
  location.hash = id;
  await ask(`${jobPath(id)}/cancel`, "POST").catch((error) => alert(`The job was not cancelled. ${explain(error)}`));
  await refresh();
}

addEventListener("hashchange", refresh);

addEventListener("click", ({ target }) => {
  if (target instanceof HTMLElement && target.dataset.cancel) void cancel(target.dataset.cancel);
});

addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(String(new FormData(event.target as HTMLFormElement).get("token")).trim());
  void refresh();
});

void refresh();
