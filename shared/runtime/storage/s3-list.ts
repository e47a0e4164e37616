/** Finds the objects of a URL. A bucket has only keys, so folders are prefixes, and the rules of the disk are redone on them. */
import { HeadObjectCommand } from "@aws-sdk/client-s3";
import picomatch from "picomatch";
import { InputError } from "../../model/errors.js";
import { MAX_FILES } from "../../model/limits.js";
import type { FileInfo } from "../../model/table.js";
import { byPath, globPattern, isGlob, isHidden, noSuchInput } from "./names.js";
import { type Entry, folderPrefix, type Location, listPages, parseUrl, s3, statusOf } from "./s3-client.js";

/** A listing may give milliseconds, and a header never does. */
export const wholeSecondsMs = (time: Date | undefined): number => Math.floor(Number(time ?? 0) / 1000) * 1000;

function infoOf(bucket: string, { Key, Size = 0, LastModified, ETag }: Entry): FileInfo {
  const path = `s3://${bucket}/${Key}`;
  return { path, label: path, size: Size, modifiedMs: wholeSecondsMs(LastModified), version: ETag };
}

/** Consoles and Hadoop store an empty object to stand for a folder. */
const isFolderMarker = (key: string): boolean => key.endsWith("/") || key.endsWith("_$folder$");

async function objectAt(location: Location): Promise<Entry | undefined> {
  if (location.Key === folderPrefix(location.Key)) return undefined;
  try {
    const { ContentLength, LastModified, ETag } = await s3().send(new HeadObjectCommand(location));
    return { Key: location.Key, Size: ContentLength, LastModified, ETag };
  } catch (error) {
    // An answer to HEAD gives no reason. If something is wrong beyond this key, the listing that follows will say what.
    if ([400, 403, 404].includes(statusOf(error) ?? 0)) return undefined;
    throw error;
  }
}

async function objectsUnder(bucket: string, prefix: string, isWanted: (key: string) => boolean): Promise<Entry[]> {
  const found: Entry[] = [];
  for await (const page of listPages(bucket, prefix)) {
    found.push(...page.filter(({ Key }) => !isFolderMarker(Key) && isWanted(Key)));
    if (found.length > MAX_FILES) throw new InputError("TOO_MANY_FILES", `The input has more than ${MAX_FILES} files`);
  }
  return found;
}

function inFolder({ Bucket, Key }: Location): Promise<Entry[]> {
  const prefix = folderPrefix(Key);
  return objectsUnder(Bucket, prefix, (key) => !key.slice(prefix.length).split("/").some(isHidden));
}

/** A glob passes over hidden names, except those that it spells out. */
function isVisibleMatch(glob: string, match: string): boolean {
  const named = glob.split("/");
  return match.split("/").every((name) => !isHidden(name) || named.includes(name));
}

/** The objects that match, and those in a folder that matches. */
function matching({ Bucket, Key: glob }: Location): Promise<Entry[]> {
  const isMatch = picomatch(globPattern(glob.replace(/\/$/, "")), { posix: true });
  const isWithinMatch = (key: string): boolean =>
    key.split("/").some((_, depth, names) => isMatch(names.slice(0, depth + 1).join("/")));
  return objectsUnder(
    Bucket,
    glob.slice(0, glob.search(/[*?[{\\]/)),
    (key) => isVisibleMatch(glob, key) && isWithinMatch(key),
  );
}

export async function list(input: string): Promise<FileInfo[]> {
  const location = parseUrl(input);
  const object = await objectAt(location);
  // An empty object may only be standing for the folder of the same name.
  let found = object?.Size ? [object] : await inFolder(location);
  if (found.length === 0 && object) found = [object];
  if (found.length === 0 && isGlob(location.Key)) found = await matching(location);
  if (found.length === 0) throw noSuchInput(input);
  return found.map((entry) => infoOf(location.Bucket, entry)).sort((a, b) => byPath(a.path, b.path));
}

/** What is directly in a folder. A subfolder's name ends with `/`. */
export async function entriesIn(url: string): Promise<string[]> {
  const { Bucket, Key } = parseUrl(url);
  const prefix = folderPrefix(Key);
  const names: string[] = [];
  for await (const page of listPages(Bucket, prefix, "/"))
    names.push(...page.map((entry) => entry.Key.slice(prefix.length)));
  return names.filter((name) => name !== "");
}

export async function namesIn(url: string): Promise<string[]> {
  return [...new Set((await entriesIn(url)).map((name) => name.replace(/\/$/, "")))].sort(byPath);
}
