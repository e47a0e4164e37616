import { setFlagsFromString } from "node:v8";

/**
 * Blocks pass through a service as short-lived buffers, which V8 counts towards the growth of its small heap. Left to
 * itself, it then collects the whole heap every few megabytes, and that costs more than moving the blocks does.
 */
const HEAP_GROWTH = "--heap-growing-percent=300";

/** The first signal asks the service to stop in good order, as losing `cluster up` does. A second ends it at once. */
export async function runService(serve: (stop: AbortSignal) => Promise<void>): Promise<never> {
  setFlagsFromString(HEAP_GROWTH);
  const stop = new AbortController();
  let signals = 0;
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(signal, () => (signals++ > 0 ? process.exit(1) : stop.abort()));
  }
  process.on("disconnect", () => stop.abort());
  if (process.connected === false) stop.abort();
  await serve(stop.signal);
  process.exit(0);
}
