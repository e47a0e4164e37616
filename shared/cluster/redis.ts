import { setTimeout as sleep } from "node:timers/promises";
import { Redis, type RedisOptions } from "ioredis";
import type { Logger } from "pino";
import { InputError, ShardrankError } from "../model/errors.js";

const SENTINEL_PORT = 26379;
/** A link that is cut gives no error by itself. */
const SILENCE_MS = 10_000;
const URL_PARTS = /^(rediss?)(\+sentinel)?:\/\/(?:([^:/]*)(?::(.*))?@)?([^/?@]+)((?:\/[^/?]*)*)(?:\?(.*))?$/;

function address(text: string, defaultPort: number): { host: string; port: number } {
  const { hostname, port } = new URL(`redis://${text}`);
  return { host: hostname.replace(/^\[|\]$/g, ""), port: port ? Number(port) : defaultPort };
}

function parse(url: string, password: string | undefined): RedisOptions {
  const [, scheme, hasSentinels, user, secret, hosts, path, query] = URL_PARTS.exec(url) as RegExpExecArray;
  const segments = path.split("/").filter(Boolean).map(decodeURIComponent);
  const name = hasSentinels ? segments.shift() : undefined;
  const db = Number(segments[0] ?? 0);
  if (!Number.isInteger(db) || segments.length > 1 || (hasSentinels && !name)) throw new RangeError();
  const tls = scheme === "rediss" ? {} : undefined;
  const common = {
    db,
    tls,
    username: decodeURIComponent(user ?? ""),
    password: decodeURIComponent(secret ?? "") || password,
  };
  if (!hasSentinels) return { ...common, ...address(hosts, 6379) };
  return {
    ...common,
    name,
    sentinels: hosts.split(",").map((host) => address(host, SENTINEL_PORT)),
    sentinelPassword: new URLSearchParams(query).get("sentinelPassword") ?? undefined,
    sentinelTLS: tls,
    enableTLSForSentinelMode: tls !== undefined,
    sentinelRetryStrategy: () => 250,
    sentinelCommandTimeout: 2000,
    failoverDetector: true,
  };
}

/** The error never repeats the URL, which may hold a password. */
export function parseRedisUrl(url: string, password?: string): RedisOptions {
  try {
    return parse(url, password);
  } catch {
    throw new InputError("BAD_OPTION", "--redis is not a Redis URL", {
      hint: "Use redis://[USER:PASSWORD@]HOST:PORT[/DB], rediss://..., or redis+sentinel://HOST:PORT,HOST:PORT/NAME.",
    });
  }
}

export interface Memory {
  usedBytes: number;
  /** 0 if there is no limit. */
  maxBytes: number;
  systemBytes: number;
  policy: string;
}

/** From INFO, because managed servers disable CONFIG. */
export async function memoryOf(redis: Redis): Promise<Memory> {
  const info = await redis.info("memory");
  const field = (name: string): string => new RegExp(`^${name}:(.*)`, "m").exec(info)?.[1] ?? "";
  return {
    usedBytes: Number(field("used_memory")) - Number(field("mem_not_counted_for_evict")),
    maxBytes: Number(field("maxmemory")),
    systemBytes: Number(field("total_system_memory")),
    policy: field("maxmemory_policy"),
  };
}

export const isOutOfMemory = (error: unknown): boolean => /\bOOM command not allowed/.test((error as Error).message);

export function redisFull(): ShardrankError {
  return new ShardrankError("REDIS_FULL", "Redis has reached its maxmemory", {
    hint: "Raise maxmemory, or lower --shuffle-budget and give every service --spill.",
  });
}

/** A service's connections. Each reconnects for as long as the service runs. */
export class Connections {
  private readonly opened: Redis[] = [];
  private lastComplaint = "";

  constructor(
    private readonly options: RedisOptions,
    private readonly log: Logger,
  ) {}

  /** While Redis is away, the commands of a `patient` connection wait for it, and those of a `prompt` one fail. */
  open(manner: "patient" | "prompt" | "blocking"): Redis {
    const redis = new Redis({
      ...this.options,
      keepAlive: 2000,
      connectTimeout: 3000,
      retryStrategy: (tries) => Math.min(100 * tries, 500),
      // After a failover, the old master answers as a replica.
      reconnectOnError: (error) => (error.message.includes("READONLY") ? 2 : false),
      socketTimeout: manner === "blocking" ? undefined : SILENCE_MS,
      maxRetriesPerRequest: manner === "prompt" ? 0 : null,
      enableOfflineQueue: manner !== "prompt",
    });
    redis.on("error", (error) => this.complain(error));
    redis.on("ready", () => {
      if (this.lastComplaint) this.log.info("Redis is back");
      this.lastComplaint = "";
    });
    this.opened.push(redis);
    return redis;
  }

  /** Logs the message alone, since an error of ioredis carries its command's arguments, and these may be a password. */
  complain({ message, code }: Error & { code?: string }): void {
    const cause = message || code || "unknown";
    if (cause !== this.lastComplaint) this.log.warn({ cause }, "Redis does not answer");
    this.lastComplaint = cause;
  }

  /** Waits for a server that is still starting, and refuses one that would lose jobs or does not let us in. False if stopped first. */
  async verify(redis: Redis, stop: AbortSignal): Promise<boolean> {
    while (!stop.aborted) {
      const memory = redis.status === "ready" ? await memoryOf(redis).catch(() => undefined) : undefined;
      if (memory?.policy === "noeviction" || memory?.policy === "") return true;
      if (memory) {
        throw new InputError("REDIS_EVICTS", `Redis has maxmemory-policy ${memory.policy}, which would drop jobs`, {
          hint: "Set maxmemory-policy noeviction.",
        });
      }
      if (/WRONGPASS|NOAUTH/.test(this.lastComplaint)) {
        throw new InputError("REDIS_AUTH", "Redis refused the user name or password", {
          hint: "Put them in the --redis URL, or set SHARDRANK_REDIS_PASSWORD.",
        });
      }
      await sleep(10);
    }
    return false;
  }

  close(): void {
    for (const redis of this.opened) redis.disconnect();
  }
}
