import { serveWorker, type WorkerFlags } from "../../shared/cluster/worker/serve.js";

/** A mapper reads splits and streamed batches, prunes their rows, and writes sorted runs. */
export const serve = (flags: WorkerFlags, stop: AbortSignal): Promise<void> => serveWorker("mapper", flags, stop);
