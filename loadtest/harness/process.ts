import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const running = new Set<ChildProcess>();
process.on("exit", () => {
  for (const child of running) child.kill("SIGKILL");
});

/** Polls until `find` gives something, and returns it. */
export async function waitFor<T>(
  what: string,
  find: () => T | Promise<T>,
  timeoutMs = 60_000,
): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(10)) {
    const found = await find();
    if (found) return found;
  }
  throw new Error(`Gave up waiting for ${what}`);
}

export interface ProcessOptions {
  env?: NodeJS.ProcessEnv;
  /** Goes before the command, such as `ip netns exec NAME`. It must replace itself with the command. */
  wrap?: readonly string[];
}

/** A real process, which can be stopped, killed and started again. None outlives this one. */
export abstract class Supervised {
  /** All that it has printed, over all its lives. */
  readonly lines: string[] = [];
  private child: ChildProcess | undefined;

  constructor(private readonly options: ProcessOptions) {}

  get pid(): number | undefined {
    return this.child?.pid;
  }

  get isRunning(): boolean {
    return this.child !== undefined && running.has(this.child);
  }

  /** Resolves once it is ready. */
  async start(): Promise<this> {
    if (this.isRunning) return this;
    const [program, ...args] = [...(this.options.wrap ?? []), ...this.command()];
    const child = spawn(program, args, {
      env: { ...process.env, ...this.options.env },
      stdio: ["ignore", "pipe", "pipe"],
    });
    this.child = child;
    running.add(child);
    child.on("close", () => running.delete(child)).on("error", (error) => this.lines.push(error.message));
    const firstLine = this.lines.length;
    let isReady = false;
    for (const stream of [child.stdout, child.stderr]) {
      createInterface(stream).on("line", (line) => {
        this.lines.push(line);
        isReady = this.saysReady(line) || isReady;
      });
    }
    await waitFor(`${program} to start`, () => isReady || !running.has(child));
    if (!isReady) throw new Error(`It ended with status ${child.exitCode}:\n${this.lines.slice(firstLine).join("\n")}`);
    return this;
  }

  signal(signal: NodeJS.Signals): void {
    this.child?.kill(signal);
  }

  /** Resolves with its exit status, or null if the signal ended it. */
  async kill(signal: NodeJS.Signals = "SIGKILL"): Promise<number | null> {
    const { child } = this;
    if (child && this.isRunning) {
      const closed = once(child, "close");
      child.kill(signal);
      child.kill("SIGCONT");
      await closed;
    }
    return child?.exitCode ?? null;
  }

  stop(): Promise<number | null> {
    return this.kill("SIGTERM");
  }

  protected abstract command(): string[];

  /** Sees every line. */
  protected abstract saysReady(line: string): boolean;
}
