import { serveWorker, type WorkerFlags } from "../../shared/cluster/worker/serve.js";

/** A reducer merges a partition's runs into a stage's output, and writes the files of detached jobs. */
export const serve = (flags: WorkerFlags, stop: AbortSignal): Promise<void> => serveWorker("reducer", flags, stop);
