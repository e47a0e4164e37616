import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Redis } from "ioredis";
import type { StartedTestContainer } from "testcontainers";
import { freePort } from "../../shared/runtime/free-port.js";
import { type ProcessOptions, Supervised } from "./process.js";

export interface RedisOptions extends ProcessOptions {
  /** Such as `--appendonly yes`. */
  args?: readonly string[];
  /** Lines of its configuration file. A Sentinel needs them. */
  config?: readonly string[];
  host?: string;
}

const READY = /ready to accept connections|Sentinel ID is/i;
const IMAGE = "redis:7.4-alpine";

export class RedisServer extends Supervised {
  readonly host: string;
  readonly url: string;
  protected readonly folder = mkdtempSync(join(tmpdir(), "shardrank-redis-"));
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
    const { args = [] } = this.settings;
    const password = args.includes("--requirepass") ? args[args.indexOf("--requirepass") + 1] : undefined;
    const options = { password, maxRetriesPerRequest: null, retryStrategy: () => 50 };
    this.connection ??= new Redis(this.port, this.host, options).on("error", () => {});
    return this.connection;
  }

  /** The keys that hold runs, streamed batches or results. */
  blockKeys(): Promise<string[]> {
    return this.client.keys("*:job:*:files:*");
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
    return ["redis-server", join(this.folder, "redis.conf"), ...place, ...snapshots, ...args];
  }

  protected saysReady(line: string): boolean {
    return READY.test(line);
  }
}

/** The same server where only Docker is installed. Its folder and the host's network are shared with the container. */
class ContainedRedis extends RedisServer {
  private container: StartedTestContainer | undefined;

  override get isRunning(): boolean {
    return this.container !== undefined;
  }

  override async start(): Promise<this> {
    const { GenericContainer, Wait } = await import("testcontainers");
    this.container ??= await new GenericContainer(IMAGE)
      .withNetworkMode("host")
      .withUser(`${process.getuid?.()}:${process.getgid?.()}`)
      .withBindMounts([{ source: this.folder, target: this.folder }])
      .withCommand(this.command())
      .withWaitStrategy(Wait.forLogMessage(READY))
      .start();
    return this;
  }

  override async kill(): Promise<null> {
    await this.container?.stop({ timeout: 0 });
    this.container = undefined;
    return null;
  }
}

/** `npm test` asks for containers if redis-server is not on PATH. */
export const isRedisContained = process.env.SHARDRANK_TEST_REDIS === "container";

export async function startRedis(options: RedisOptions = {}): Promise<RedisServer> {
  const server = new (isRedisContained ? ContainedRedis : RedisServer)(await freePort(), options);
  return server.start().catch((error) => server.remove().then(() => Promise.reject(error)));
}
