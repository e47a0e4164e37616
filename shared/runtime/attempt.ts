import { pathToFileURL } from "node:url";
import { interruptibleFiles } from "../model/interruption.js";
import type { TaskResult } from "../model/task.js";
import type { TaskOrder, TaskPorts } from "../tasks/order.js";
import { runTask } from "../tasks/run-task.js";
import type { FileAccess } from "./data-roots.js";
import { storage } from "./storage/storage.js";

/** What a runner supplies for one attempt. */
export interface AttemptPorts extends Pick<TaskPorts, "blocks" | "signal" | "onProgress"> {
  /** The path of a `--functions` module. It comes from the process's own options, and never from a job. */
  functions?: string;
  /** What a service may read. Without it, whatever the user may. */
  access?: FileAccess;
}

/** Runs a task on the current thread. */
export async function attemptHere(order: TaskOrder, ports: AttemptPorts): Promise<TaskResult> {
  const functions = ports.functions === undefined ? undefined : await import(pathToFileURL(ports.functions).href);
  const files = ports.access ? (await import("./data-roots.js")).confinedFiles(ports.access) : storage;
  return runTask(order, { ...ports, files: interruptibleFiles(files, ports.signal), functions });
}
