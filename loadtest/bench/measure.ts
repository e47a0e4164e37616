import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";

export interface Measurement {
  seconds: number;
  cpuSeconds: number;
  peakMegabytes: number;
}

/** Runs a whole process under GNU time, which reports its CPU time and peak memory. */
export async function measure(command: string[]): Promise<Measurement> {
  // These pin OpenBLAS to an old kernel on some machines, which would halve the speed of FAISS.
  const { OPENBLAS_CORETYPE: _core, OPENBLAS_L2_SIZE: _cache, ...env } = process.env;
  const started = performance.now();
  const child = spawn("time", ["-f", "%U %S %M", ...command], { env, stdio: ["ignore", "ignore", "pipe"] });
  const [messages, [status]] = await Promise.all([text(child.stderr), once(child, "exit")]);
  const seconds = (performance.now() - started) / 1000;
  if (status !== 0) throw new Error(`${command.join(" ")} failed:\n${messages}`);
  const [user, system, kilobytes] = (messages.trim().split("\n").at(-1) as string).split(" ").map(Number);
  return { seconds, cpuSeconds: user + system, peakMegabytes: kilobytes / 1024 };
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
