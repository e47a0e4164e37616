import { childPath } from "./locations.js";
import { explained } from "./s3-client.js";
import { entriesIn, list } from "./s3-list.js";
import { open, readFile, readRange } from "./s3-read.js";
import { remove, removeObjects } from "./s3-remove.js";
import { checksumOf, DRAFT_PREFIX, place, sweepDrafts, tryWriting, writeObject } from "./s3-write.js";
import type { Store } from "./store.js";

export const s3Store: Store = {
  list: (input) => explained("read", input, list(input)),
  open,
  readFile,
  entriesIn: (url) => explained("read", url, entriesIn(url)),
  writeFile: async (url, chunks) => void (await writeObject(url, chunks)),
  writeScratchFile: async (url, chunks) => void (await writeObject(url, chunks)),
  readRange,
  remove: (url) => explained("write", url, remove(url)),
  removeFiles: removeObjects,
  tryWriting: (url) => explained("write", url, tryWriting(url)),
  startDraft: async (folder, name) => childPath(folder, DRAFT_PREFIX + name),
  writeDraftFile: writeObject,
  sweepDrafts: (url) => explained("write", url, sweepDrafts(url)),
  isScratch: (name) => name.startsWith(DRAFT_PREFIX),
  hasChecksum: async (_, { version = "" }, checksum) => checksumOf(version) === checksum,
  place: (folder, file) => explained("write", folder, place(folder, file)),
  changing: (_, change) => change(),
};
