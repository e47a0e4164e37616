/** The first signal asks the service to stop in good order, as losing `cluster up` does. A second ends it at once. */
export async function runService(serve: (stop: AbortSignal) => Promise<void>): Promise<never> {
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
