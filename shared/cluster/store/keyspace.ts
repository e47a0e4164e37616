import type { ChainableCommander, Redis } from "ioredis";
import { ShardrankError } from "../../model/errors.js";
import { isOutOfMemory, redisFull } from "../redis.js";
import { CLUSTER_KEYS, JOB_KEYS, luaOf, SCRIPTS, type ScriptName } from "./scripts.js";

type Argument = string | number | Buffer;

export interface EncodedBlock {
  name: string;
  encoded: Buffer;
}

/** What the `admit` script makes of a block. */
export type Admission = "stored" | "stale" | "full" | "busy";

const KEY_COUNT = JOB_KEYS.length + CLUSTER_KEYS.length;

/** Gives a failed command one of two codes, which tell a caller whether waiting can help. */
export function answered<T>(command: Promise<T>): Promise<T> {
  return command.catch((error: Error) => {
    if (isOutOfMemory(error)) throw redisFull();
    throw new ShardrankError("REDIS_UNAVAILABLE", `Redis does not answer: ${error.message}`);
  });
}

/** Throws the first error of the transaction's commands, whether Redis refused to queue it or it failed when run. */
async function lastReply<T>(transaction: ChainableCommander): Promise<T> {
  const replies = await transaction.exec().catch((error: Error & { previousErrors?: Error[] }) => {
    throw error.previousErrors?.[0] ?? error;
  });
  for (const [error] of replies ?? []) if (error) throw error;
  return replies?.at(-1)?.[1] as T;
}

export const isRedisTrouble = (error: unknown): boolean =>
  error instanceof ShardrankError && ["REDIS_UNAVAILABLE", "REDIS_FULL"].includes(error.code);

/** One cluster's keys in Redis, and the scripts that change them. */
export class Keyspace {
  /** Carries the id of a job that has changed. A message only wakes a coordinator, and may be lost. */
  readonly channel: string;

  constructor(
    readonly redis: Redis,
    readonly prefix: string,
  ) {
    this.channel = `${prefix}:changed`;
    for (const name of SCRIPTS) redis.defineCommand(`shardrank_${name}`, { lua: luaOf(name), numberOfKeys: KEY_COUNT });
  }

  jobKey(job: string, name: (typeof JOB_KEYS)[number]): string {
    return `${this.prefix}:job:${job}:${name}`;
  }

  key(name: (typeof CLUSTER_KEYS)[number]): string {
    return `${this.prefix}:${name}`;
  }

  run<T>(script: ScriptName, job: string, args: readonly Argument[] = []): Promise<T> {
    const commands = this.redis as unknown as Record<string, (args: Argument[]) => Promise<T>>;
    return answered(commands[`shardrank_${script}`]([...this.scopeOf(job), ...args]));
  }

  /**
   * Stores blocks, and returns what `admit` makes of each. The bytes go around the script, because Lua would copy and hash
   * them all. Discarding first makes the transaction safe to repeat. The scripts go as text, since one that Redis did not
   * know by its digest would fail alone, and leave them uncounted.
   */
  putBlocks(job: string, blocks: readonly EncodedBlock[], terms: readonly Argument[]): Promise<Admission[]> {
    const names = JSON.stringify(blocks.map(({ name }) => name));
    const scope = this.scopeOf(job);
    const transaction = this.redis
      .multi()
      .eval(luaOf("discard"), KEY_COUNT, ...scope, names)
      .hset(this.jobKey(job, "blocks"), ...blocks.flatMap(({ name, encoded }) => [name, encoded]))
      .eval(luaOf("admit"), KEY_COUNT, ...scope, names, ...terms);
    return answered(lastReply(transaction));
  }

  /** What every script takes first: its keys, the channel and the job. */
  private scopeOf(job: string): string[] {
    const keys = [...JOB_KEYS.map((name) => this.jobKey(job, name)), ...CLUSTER_KEYS.map((name) => this.key(name))];
    return [...keys, this.channel, job];
  }
}
