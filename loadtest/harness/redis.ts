import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Redis } from "ioredis";
import { freePort } from "../../shared/runtime/free-port.js";
import { type ProcessOptions, Supervised } from "./process.js";

export interface RedisOptions extends ProcessOptions {
  /** Such as `--appendonly yes`. */
  args?: readonly string[];
  /** Lines of its configuration file. A Sentinel needs them. */
  config?: readonly string[];
  host?: string;
}

/** `npm test` sets this to a script that runs Redis in a container, where none is installed. */
const PROGRAM = process.env.SHARDRANK_REDIS_SERVER ?? "redis-server";

export class RedisServer extends Supervised {
  readonly host: string;
  readonly url: string;
  private readonly folder = mkdtempSync(join(tmpdir(), "shardrank-redis-"));
  private connection: Redis | undefined;

  constructor(
    readonly port: number,
    private readonly settings: RedisOptions,
  ) {
    super(settings);
    this.host = settings.host ?? "127.0.0.1";
    this.url = `redis://${this.host}:${port}`;
    writeFileSync(join(this.folder, "redis.conf"), (settings.config ?? []).join("\n"));
  }

  /** It waits through a restart. */
  get client(): Redis {
    const options = { maxRetriesPerRequest: null, retryStrategy: () => 50 };
    this.connection ??= new Redis(this.port, this.host, options).on("error", () => {});
    return this.connection;
  }

  /** The keys that hold runs, streamed batches or results. */
  blockKeys(): Promise<string[]> {
    return this.client.keys("*:job:*:blocks");
  }

  /** Ends it for good, with its data. */
  async remove(): Promise<void> {
    this.connection?.disconnect();
    await this.kill();
    rmSync(this.folder, { recursive: true, force: true });
  }

  protected command(): string[] {
    const place = ["--port", `${this.port}`, "--bind", this.host, "--protected-mode", "no", "--dir", this.folder];
    const { args = [] } = this.settings;
    const snapshots = args.includes("--sentinel") ? [] : ["--save", ""];
    return [PROGRAM, join(this.folder, "redis.conf"), ...place, ...snapshots, ...args];
  }

  protected saysReady(line: string): boolean {
    return /ready to accept connections|Sentinel ID is/i.test(line);
  }
}

export async function startRedis(options: RedisOptions = {}): Promise<RedisServer> {
  const server = new RedisServer(await freePort(), options);
  return server.start().catch((error) => server.remove().then(() => Promise.reject(error)));
}
