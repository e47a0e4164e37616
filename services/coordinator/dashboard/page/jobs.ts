import type { JobDetail, JobSummary } from "../../../../shared/cluster/views.js";
import { sum } from "../../../../shared/model/collections.js";
import { showBytes } from "../../../../shared/model/quantities.js";
import { type Child, html } from "./dom.js";
import { showClock, showCount, showDuration } from "./format.js";
import { badge, figures, literal, meter, table } from "./parts.js";
import { stageView } from "./stage.js";
import { timelineView } from "./timeline.js";

const MAX_FAILURES_SHOWN = 10;

const titleOf = (job: JobSummary): string => job.name || job.id;

const ageOf = (job: JobSummary, nowMs: number): string => showDuration((job.finishedMs ?? nowMs) - job.createdMs);

const doing = ({ waitingFor, progress }: JobSummary): string =>
  waitingFor ? `waiting for ${waitingFor}` : `${progress.phase}, ${Math.floor(100 * progress.fraction)}%`;

function jobLink(job: JobSummary, isChosen: boolean, nowMs: number): Element {
  const isRunning = job.state === "running";
  const status = isRunning ? doing(job) : (job.error?.code ?? `${showCount(job.progress.rowsRead)} rows`);
  return html(
    "a",
    { href: `#${job.id}`, "aria-current": isChosen && "true" },
    html("b", {}, titleOf(job)),
    badge(job.state),
    html("small", {}, `${showClock(job.createdMs)} · ${status}`),
    html("small", { class: "age" }, ageOf(job, nowMs)),
    isRunning && meter(job.progress.fraction, "Progress"),
  );
}

export function jobListView(jobs: readonly JobSummary[], chosenId: string | undefined, nowMs: number): Element {
  const links = jobs.map((job) => jobLink(job, job.id === chosenId, nowMs));
  return html("nav", { class: "card jobs", "aria-label": "Jobs" }, html("h2", {}, "Jobs"), html("div", {}, links));
}

function summaryView(job: JobDetail, nowMs: number): Element {
  const { error, progress, report, stages } = job;
  const isRunning = job.state === "running";
  return html(
    "section",
    { class: "card summary" },
    html(
      "h2",
      {},
      html("b", {}, titleOf(job)),
      badge(job.state),
      literal(job.id),
      isRunning && html("button", { type: "button", "data-cancel": job.id }, "Cancel job"),
    ),
    isRunning && html("p", { class: "doing" }, meter(progress.fraction, "Progress"), doing(job)),
    error &&
      html(
        "p",
        { class: "error" },
        html("b", {}, `${error.code} `),
        error.message,
        error.hint && html("small", {}, error.hint),
      ),
    figures(
      ["Time", ageOf(job, nowMs)],
      ["Rows read", showCount(report?.rowsRead ?? progress.rowsRead)],
      ["Bytes read", showBytes(report?.bytesRead ?? progress.bytesRead)],
      ["Shuffled", showBytes(sum(stages, (stage) => stage.shuffleBytes))],
      ["Spilled", report ? showBytes(report.spillBytes) : "–"],
      ["Rows written", report ? showCount(report.rowsWritten) : "–"],
      ["Retries", showCount(job.retries), job.retries > 0],
    ),
  );
}

function failuresView({ attempts }: JobDetail): Child {
  const rows = attempts
    .filter(({ state }) => state === "failed" || state === "lost")
    .slice(-MAX_FAILURES_SHOWN)
    .map(({ task, worker, error }) => [literal(task), literal(worker), error ?? "The worker went away."]);
  return (
    rows.length > 0 && html("section", { class: "card failures" }, table(["Failed attempt", "Worker", "Error"], rows))
  );
}

export function jobView(job: JobDetail, nowMs: number): Child {
  return [
    summaryView(job, nowMs),
    job.attempts.length > 0 && timelineView(job.attempts, job.finishedMs ?? nowMs),
    failuresView(job),
    job.stages.map(stageView),
  ];
}
