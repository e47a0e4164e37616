/** What a cluster's processes have used, as they report it themselves. */
import { sum } from "../../shared/model/collections.js";
import type { Cluster } from "../harness/cluster.js";

export interface Usage {
  cpuSeconds: number;
  memoryBytes: number;
}

export const PARTS = ["coordinator", "mappers", "reducers", "redis"] as const;
export type ClusterUsage = Record<(typeof PARTS)[number], Usage>;

/** Prometheus's text format, by series: the name with its labels as written. */
export function parseMetrics(text: string): Map<string, number> {
  return new Map(Array.from(text.matchAll(/^(\w.*) (\S+)$/gm), ([, series, value]) => [series, Number(value)]));
}

export const scrape = async ({ url }: { url: string }): Promise<Map<string, number>> =>
  parseMetrics(await (await fetch(`${url}/metrics`)).text());

async function usageOfServices(services: readonly { url: string }[]): Promise<Usage> {
  const scrapes = await Promise.all(services.map(scrape));
  const total = (series: string): number => sum(scrapes, (metrics) => metrics.get(series) ?? Number.NaN);
  return { cpuSeconds: total("process_cpu_seconds_total"), memoryBytes: total("process_resident_memory_bytes") };
}

export async function usageOf(cluster: Cluster): Promise<ClusterUsage> {
  const [coordinator, mappers, reducers, info] = await Promise.all([
    usageOfServices(cluster.coordinators),
    usageOfServices(cluster.mappers),
    usageOfServices(cluster.reducers),
    cluster.redis.client.info(),
  ]);
  const field = (name: string): number => Number(new RegExp(`^${name}:(.*)`, "m").exec(info)?.[1]);
  const redis = { cpuSeconds: field("used_cpu_sys") + field("used_cpu_user"), memoryBytes: field("used_memory") };
  return { coordinator, mappers, reducers, redis };
}
