import { Readable } from "node:stream";
import {
  AbortMultipartUploadCommand,
  CopyObjectCommand,
  CreateMultipartUploadCommand,
  GetObjectCommand,
} from "@aws-sdk/client-s3";
import { Upload } from "@aws-sdk/lib-storage";
import { InputError } from "../../model/errors.js";
import { GIB, MIB } from "../../model/limits.js";
import { uniqueName } from "../temporary.js";
import { checkReplaceable, SUCCESS_MARKER } from "./names.js";
import { explain, explained, folderPrefix, type Location, parseUrl, s3 } from "./s3-client.js";
import { entriesIn } from "./s3-list.js";
import { remove } from "./s3-remove.js";
import type { Chunks, Storage } from "./storage.js";

/** An upload has at most 10,000 parts, so this allows objects of 156 GiB. */
const PART_BYTES = 16 * MIB;
const PARTS_AT_ONCE = 2;
const MAX_COPY_BYTES = 5 * GIB;
const DRAFT_PREFIX = "_draft-";

/** Returns the object's size. It appears when the last part is in, and a failed upload is aborted. */
async function upload(url: string, location: Location, chunks: Chunks): Promise<number> {
  let size = 0;
  let sourceError: unknown;
  async function* copies(): AsyncIterable<Buffer> {
    try {
      for await (const chunk of chunks) {
        size += chunk.length;
        yield Buffer.from(chunk);
      }
    } catch (error) {
      sourceError = error;
      throw error;
    }
  }
  const params = { ...location, Body: Readable.from(copies(), { highWaterMark: 1 }) };
  try {
    await new Upload({ client: s3(), params, partSize: PART_BYTES, queueSize: PARTS_AT_ONCE }).done();
  } catch (error) {
    throw error === sourceError ? error : explain("write", url, error);
  }
  return size;
}

function objectAt(url: string): Location {
  const location = parseUrl(url);
  if (location.Key !== folderPrefix(location.Key)) return location;
  throw new InputError("BAD_URL", `${url} names no object`, { hint: "Add a file's name after the bucket." });
}

/** What a folder holds, if a result may replace it. A draft that is already there is what a killed job left. */
async function earlierResult(url: string): Promise<string[]> {
  const names = await explained("write", url, entriesIn(url));
  checkReplaceable(
    url,
    names.filter((name) => !name.startsWith(DRAFT_PREFIX)),
  );
  return names;
}

/** Starting an upload takes the permission that writing does, but makes no object and touches none. */
export async function checkWritable(url: string): Promise<void> {
  const isFolder = url.endsWith("/");
  if (isFolder) await earlierResult(url);
  const location = objectAt(isFolder ? url + SUCCESS_MARKER : url);
  const { UploadId } = await s3().send(new CreateMultipartUploadCommand(location));
  // An upload that may not be aborted has no parts, and does not keep the result from being written.
  await s3()
    .send(new AbortMultipartUploadCommand({ ...location, UploadId }))
    .catch(() => {});
}

export const writeFile: Storage["writeFile"] = async (url, chunks) => {
  await upload(url, objectAt(url), chunks);
};

async function copy(url: string, from: Location, to: Location, size: number): Promise<void> {
  if (size > MAX_COPY_BYTES) {
    await upload(url, to, (await s3().send(new GetObjectCommand(from))).Body as Readable);
  } else {
    const CopySource = `${from.Bucket}/${from.Key.split("/").map(encodeURIComponent).join("/")}`;
    await s3().send(new CopyObjectCommand({ ...to, CopySource }));
  }
}

/**
 * S3 cannot rename a folder. So the files go to a hidden draft, and an earlier result is untouched until all are there.
 * The server then copies them into place, and `_SUCCESS` is absent for as long as the folder is a mixture.
 */
export const writeFolder: Storage["writeFolder"] = async (url, files) => {
  const { Bucket, Key } = parseUrl(url);
  const at = (name: string): Location => ({ Bucket, Key: folderPrefix(Key) + name });
  const discard = (name: string): Promise<void> => explained("write", url, remove(`s3://${Bucket}/${at(name).Key}`));
  const earlier = await earlierResult(url);
  const draft = `${DRAFT_PREFIX}${uniqueName()}/`;
  const sizes = new Map<string, number>();
  try {
    for await (const { name, chunks } of files) sizes.set(name, await upload(url, at(draft + name), chunks));
    await discard(SUCCESS_MARKER);
    for (const [name, size] of sizes) await explained("write", url, copy(url, at(draft + name), at(name), size));
  } catch (error) {
    // The first failure is the one to report, and the next write removes a draft that stays.
    await discard(draft).catch(() => {});
    throw error;
  }
  for (const name of [...earlier, draft]) if (!sizes.has(name)) await discard(name);
  await upload(url, at(SUCCESS_MARKER), []);
};
