import { explained } from "./s3-client.js";
import { list, namesIn } from "./s3-list.js";
import { open, readFile } from "./s3-read.js";
import { remove } from "./s3-remove.js";
import { checkWritable, writeFile, writeFolder } from "./s3-write.js";
import type { Storage } from "./storage.js";

export const s3Storage: Storage = {
  list: (input) => explained("read", input, list(input)),
  open,
  readFile,
  namesIn: (url) => explained("read", url, namesIn(url)),
  checkWritable: (url) => explained("write", url, checkWritable(url)),
  writeFile,
  writeFolder,
  remove: (url) => explained("write", url, remove(url)),
};
