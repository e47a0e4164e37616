/** The whole page, as a function of what was last fetched. */
import { type ClusterStatus, type JobDetail, type JobSummary, ROLES } from "../../../../shared/cluster/views.js";
import { showBytes } from "../../../../shared/model/quantities.js";
import { type Child, html } from "./dom.js";
import { showCount, showDuration } from "./format.js";
import { jobListView, jobView } from "./jobs.js";
import { figures } from "./parts.js";
import type { Throughput } from "./throughput.js";

export interface Snapshot {
  cluster: ClusterStatus;
  jobs: JobSummary[];
  /** Absent if there is no job, or the one in the address has expired. */
  chosen?: JobDetail;
  atMs: number;
}

const ALARMING_IDLE_MS = 60_000;
const ALARMING_BUDGET_SHARE = 0.9;

const header = (...rest: Child[]): Element =>
  html("header", {}, html("h1", {}, html("img", { src: "dashboard/icon.svg", alt: "" }), "shardrank"), rest);

function clusterView({ workers, queues, runningJobs, longestIdleMs, shuffleBytes, shuffleBudgetBytes }: ClusterStatus) {
  const roles = ROLES.map((role): [string, string, boolean] => {
    const count = workers.filter((worker) => worker.role === role).length;
    const { active, waiting } = queues[role];
    return [
      `${count} ${role}${count === 1 ? "" : "s"}`,
      `${active} running, ${showCount(waiting)} queued`,
      count === 0,
    ];
  });
  return figures(
    ["Running jobs", showCount(runningJobs)],
    ...roles,
    ["Longest stall", showDuration(longestIdleMs), longestIdleMs > ALARMING_IDLE_MS],
    [
      "Shuffle in Redis",
      `${showBytes(shuffleBytes)} of ${showBytes(shuffleBudgetBytes)}`,
      shuffleBytes > ALARMING_BUDGET_SHARE * shuffleBudgetBytes,
    ],
  );
}

function mainView({ jobs, chosen, atMs }: Snapshot, throughput: Throughput): Element {
  const absence =
    jobs.length > 0
      ? "There is no such job. Its record may have expired."
      : `No jobs yet. Run a command with --cluster ${location.origin}`;
  return html(
    "main",
    {},
    html("div", { class: "throughput" }, throughput.view()),
    jobListView(jobs, chosen?.id, atMs),
    html("div", { class: "job" }, chosen ? jobView(chosen, atMs) : html("p", { class: "card empty" }, absence)),
  );
}

export const dashboardScreen = (snapshot: Snapshot | undefined, throughput: Throughput, trouble?: string): Element =>
  html(
    "body",
    {},
    header(snapshot && clusterView(snapshot.cluster)),
    html("p", { class: "trouble", role: "alert" }, trouble),
    snapshot && mainView(snapshot, throughput),
  );

export const tokenScreen = (wasRefused: boolean): Element =>
  html(
    "body",
    {},
    header(),
    html(
      "form",
      { class: "card" },
      html("label", { for: "token" }, "This cluster needs its ", html("code", {}, "SHARDRANK_TOKEN")),
      // The pattern is what an HTTP header can carry.
      html("input", {
        id: "token",
        name: "token",
        type: "password",
        autocomplete: "current-password",
        required: "",
        pattern: "[ -~]+",
        autofocus: "",
      }),
      html("button", {}, "Open"),
      wasRefused && html("p", { class: "error", role: "alert" }, "That token was refused."),
    ),
  );
