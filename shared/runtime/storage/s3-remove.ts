/** Deletes objects: those under a URL, or a list of known ones. */

import { createHash, getFips } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { DeleteObjectCommand, DeleteObjectsCommand } from "@aws-sdk/client-s3";
import { mapConcurrently } from "../../model/collections.js";
import { InputError, ShardrankError } from "../../model/errors.js";
import { explained, folderPrefix, type Location, listPages, parseUrl, s3, statusOf } from "./s3-client.js";

const MAX_KEYS_PER_REQUEST = 1000;
/** Few enough that a job's reads and writes do not queue behind them. */
const SINGLE_DELETIONS_AT_ONCE = 16;
/** How servers without DeleteObjects, such as Google Cloud Storage, answer it. */
const UNSUPPORTED_STATUSES = [400, 405, 501];
/** A bulk deletion succeeds as a whole, and lists the keys that failed. These are worth another attempt. */
const BUSY_CODES = ["SlowDown", "InternalError", "ServiceUnavailable"];

async function removeKey(location: Location): Promise<void> {
  try {
    await s3().send(new DeleteObjectCommand(location));
  } catch (error) {
    // AWS reports success for a missing object, but not every server does.
    if ((error as Error).name !== "NoSuchKey") throw error;
  }
}

/** Has Content-MD5 in place of the SDK's CRC32, which older servers do not accept. In FIPS mode there is no MD5. */
function bulkDeletion(Bucket: string, keys: readonly string[]): DeleteObjectsCommand {
  const command = new DeleteObjectsCommand({ Bucket, Delete: { Objects: keys.map((Key) => ({ Key })), Quiet: true } });
  if (getFips()) return command;
  command.middlewareStack.add(
    (next) => (args) => {
      const { headers, body } = args.request as { headers: Record<string, string>; body: string };
      for (const name of Object.keys(headers)) if (/^x-amz-(sdk-)?checksum-/i.test(name)) delete headers[name];
      headers["content-md5"] = createHash("md5").update(body).digest("base64");
      return next(args);
    },
    { step: "build", priority: "low" },
  );
  return command;
}

async function removeInBulk(bucket: string, keys: readonly string[]): Promise<void> {
  const backoff = await s3().backoff();
  for (let left = keys; ; ) {
    const { Errors = [] } = await s3().send(bulkDeletion(bucket, left));
    const failed = Errors.filter(({ Code }) => Code !== "NoSuchKey");
    if (failed.length === 0) return;
    const refused = failed.find(({ Code = "" }) => !BUSY_CODES.includes(Code));
    if (refused || !backoff.allowsRetry("busy")) {
      const { Key, Code } = refused ?? failed[0];
      throw new ShardrankError("STORAGE_FAILED", `Cannot remove s3://${bucket}/${Key} (${Code})`);
    }
    left = failed.map(({ Key }) => Key as string);
    await sleep(backoff.getRetryDelay());
  }
}

async function removeKeys(Bucket: string, keys: readonly string[]): Promise<void> {
  for (let start = 0; start < keys.length; start += MAX_KEYS_PER_REQUEST) {
    const batch = keys.slice(start, start + MAX_KEYS_PER_REQUEST);
    try {
      await removeInBulk(Bucket, batch);
    } catch (error) {
      if (!UNSUPPORTED_STATUSES.includes(statusOf(error) ?? 0)) throw error;
      await mapConcurrently(batch, SINGLE_DELETIONS_AT_ONCE, (Key) => removeKey({ Bucket, Key }));
    }
  }
}

function removable(url: string): Location {
  const location = parseUrl(url);
  if (location.Key === "") throw new InputError("BAD_URL", `${url} is a whole bucket, which is never removed`);
  return location;
}

/** Deletes the object at a URL, and every object in the folder of that name. */
export async function remove(url: string): Promise<void> {
  const { Bucket, Key } = removable(url);
  for await (const page of listPages(Bucket, folderPrefix(Key))) {
    const keys = page.map((entry) => entry.Key);
    await removeKeys(Bucket, keys);
  }
  await removeKey({ Bucket, Key });
}

/** Deletes known objects in bulk, without listing. An object that is already gone is no error. */
export async function removeObjects(urls: readonly string[]): Promise<void> {
  const keysByBucket = new Map<string, string[]>();
  for (const { Bucket, Key } of urls.map(removable)) {
    const keys = keysByBucket.get(Bucket) ?? [];
    keys.push(Key);
    keysByBucket.set(Bucket, keys);
  }
  for (const [bucket, keys] of keysByBucket) await explained("write", `s3://${bucket}`, removeKeys(bucket, keys));
}
