import { fileURLToPath } from "node:url";
import { type ProcessOptions, Supervised } from "./process.js";

export type ServiceName = "coordinator" | "mapper" | "reducer";

export interface ServiceOptions extends ProcessOptions {
  /** By default, a free loopback port. */
  listen?: string;
  /** The command line of another build. */
  cli?: string;
}

/** A line of a service's log. */
export interface LogLine {
  msg: string;
  time: number;
  job?: string;
  task?: string;
  [field: string]: unknown;
}

/** A service from dist/. It keeps its port when it starts again. */
export class Service extends Supervised {
  readonly logs: LogLine[] = [];
  url = "";
  /** Called with each line as it comes, for a fault that has to strike at a certain point. */
  onLog: ((line: LogLine) => void) | undefined;

  constructor(
    readonly role: ServiceName,
    private readonly args: readonly string[],
    private readonly settings: ServiceOptions,
  ) {
    super(settings);
  }

  /** The sum of a metric's series, such as `shardrank_task_retries_total{cause="stalled"}`, or without labels, of all. */
  async metric(series: string): Promise<number> {
    const lines = (await (await fetch(`${this.url}/metrics`)).text()).split("\n");
    const own = lines.filter((line) => line.startsWith(`${series} `) || line.startsWith(`${series}{`));
    return own.reduce((total, line) => total + Number(line.slice(line.lastIndexOf(" "))), 0);
  }

  protected command(): string[] {
    const listen = this.url ? new URL(this.url).host : (this.settings.listen ?? "127.0.0.1:0");
    const cli = this.settings.cli ?? fileURLToPath(new URL("../../dist/cli.js", import.meta.url));
    return [process.execPath, cli, this.role, "--listen", listen, ...this.args];
  }

  protected saysReady(text: string): boolean {
    // A process that is killed may leave half a line.
    if (!text.startsWith("{") || !text.endsWith("}")) return false;
    const line: LogLine = JSON.parse(text);
    this.logs.push(line);
    this.onLog?.(line);
    if (line.msg === "listening") this.url = line.url as string;
    return line.msg === "listening";
  }
}

export const startService = (
  role: ServiceName,
  args: readonly string[],
  options: ServiceOptions = {},
): Promise<Service> => new Service(role, args, options).start();
