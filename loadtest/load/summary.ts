/** Turns verdicts and memory samples into the lines that the load and chaos tests print. */
import { range } from "../../shared/model/collections.js";
import { MIB } from "../../shared/model/limits.js";
import type { Verdict } from "./workload.js";

const MAX_LISTED_PROBLEMS = 20;
/**
 * Memory has levelled off if the last quarter of the run is within this of the two before it. V8 can go a whole run
 * without a full collection, and the garbage that waits for one is up to a fifth of a worker.
 */
const GROWTH_ALLOWED = { share: 0.2, bytes: 8 * MIB };

export const markdownTable = (headings: readonly string[], rows: readonly (string | number)[][]): string =>
  [headings, headings.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");

export const countOf = (verdicts: readonly Verdict[], outcome: Verdict["outcome"]): number =>
  verdicts.filter((verdict) => verdict.outcome === outcome).length;

export function outcomeLines(verdicts: readonly Verdict[]): string {
  const counts = (["right", "wrong", "failed", "hung"] as const).map((name) => `${countOf(verdicts, name)} ${name}`);
  const problems = verdicts
    .filter(({ outcome }) => outcome !== "right")
    .slice(0, MAX_LISTED_PROBLEMS)
    .map(
      ({ spec, outcome, detail = "" }) => `  ${outcome}: ${spec.name}${spec.isStreamed ? " (streamed)" : ""} ${detail}`,
    );
  return [`${verdicts.length} jobs: ${counts.join(", ")}`, ...problems].join("\n");
}

/** By nearest rank. */
export const percentile = (values: readonly number[], share: number): number =>
  values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1];

export function latencyTable(verdicts: readonly Verdict[]): string {
  const sizes = [...new Set(verdicts.map(({ spec }) => spec.rows))].sort((a, b) => a - b);
  const row = (name: string, some: readonly Verdict[]): (string | number)[] => {
    const times = some.map(({ milliseconds }) => milliseconds);
    return [name, some.length, ...[0.5, 0.9, 0.99, 1].map((share) => `${Math.round(percentile(times, share))} ms`)];
  };
  const bySize = sizes.map((rows) =>
    row(
      `${rows} rows`,
      verdicts.filter(({ spec }) => spec.rows === rows),
    ),
  );
  return markdownTable(["Latency", "Jobs", "p50", "p90", "p99", "Longest"], [...bySize, row("all", verdicts)]);
}

/**
 * The floor of each quarter of the samples: work in flight comes and goes above it, but a leak raises it. The first
 * quarter is warm-up, and is not judged.
 */
export function memoryTrend(samples: readonly number[]): { quarters: number[]; isLevel: boolean } {
  const edge = (quarter: number): number => Math.round((quarter * samples.length) / 4);
  const quarters = range(4).map((quarter) => percentile(samples.slice(edge(quarter), edge(quarter + 1)), 0.1));
  const plateau = (quarters[1] + quarters[2]) / 2;
  return { quarters, isLevel: quarters[3] <= plateau * (1 + GROWTH_ALLOWED.share) + GROWTH_ALLOWED.bytes };
}
