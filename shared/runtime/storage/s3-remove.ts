/** Deletes objects: those under a URL, or a list of known ones. */
import { DeleteObjectCommand, DeleteObjectsCommand } from "@aws-sdk/client-s3";
import { InputError, ShardrankError } from "../../model/errors.js";
import { explained, folderPrefix, listPages, parseUrl, s3 } from "./s3-client.js";

const MAX_KEYS_PER_REQUEST = 1000;

async function removeKeys(Bucket: string, keys: readonly string[]): Promise<void> {
  for (let start = 0; start < keys.length; start += MAX_KEYS_PER_REQUEST) {
    const Delete = { Objects: keys.slice(start, start + MAX_KEYS_PER_REQUEST).map((Key) => ({ Key })), Quiet: true };
    const [refused] = (await s3().send(new DeleteObjectsCommand({ Bucket, Delete }))).Errors ?? [];
    if (refused)
      throw new ShardrankError("STORAGE_FAILED", `Cannot remove s3://${Bucket}/${refused.Key} (${refused.Code})`);
  }
}

/** Deletes the object at a URL, and every object in the folder of that name. */
export async function remove(url: string): Promise<void> {
  const { Bucket, Key } = parseUrl(url);
  if (Key === "") throw new InputError("BAD_URL", `${url} is a whole bucket, which is never removed`);
  for await (const page of listPages(Bucket, folderPrefix(Key))) {
    await removeKeys(
      Bucket,
      page.map((entry) => entry.Key),
    );
  }
  await s3().send(new DeleteObjectCommand({ Bucket, Key }));
}

/** Deletes known objects in bulk, without listing. An object that is already gone is no error. */
export async function removeObjects(urls: readonly string[]): Promise<void> {
  const keysByBucket = new Map<string, string[]>();
  for (const url of urls) {
    const { Bucket, Key } = parseUrl(url);
    if (Key === "") throw new InputError("BAD_URL", `${url} is a whole bucket, which is never removed`);
    const keys = keysByBucket.get(Bucket) ?? [];
    keys.push(Key);
    keysByBucket.set(Bucket, keys);
  }
  for (const [bucket, keys] of keysByBucket) await explained("write", `s3://${bucket}`, removeKeys(bucket, keys));
}
