import { extname } from "node:path";
import { checkChoice } from "../model/quantities.js";
import type { FileInfo } from "../model/table.js";
import type { InputFormat } from "./format.js";
import { withoutCompression } from "./text/byte-stream.js";

/** Each is loaded only when a file needs it. */
const FORMATS = {
  csv: async () => (await import("./csv/format.js")).csv,
  tsv: async () => (await import("./csv/format.js")).tsv,
  parquet: async () => (await import("./parquet/format.js")).parquet,
  npy: async () => (await import("./vectors/format.js")).npy,
  fvecs: async () => (await import("./vectors/format.js")).fvecs,
  libsvm: async () => (await import("./vectors/format.js")).libsvm,
} satisfies Record<string, () => Promise<InputFormat>>;

type FormatName = keyof typeof FORMATS;

const EXTENSIONS: Record<string, FormatName> = {
  ".tsv": "tsv",
  ".tab": "tsv",
  ".parquet": "parquet",
  ".npy": "npy",
  ".fvecs": "fvecs",
  ".libsvm": "libsvm",
  ".svm": "libsvm",
};

export function formatNameOf(file: FileInfo, stated: string | undefined): string {
  if (stated) return checkChoice("--input-format", stated, Object.keys(FORMATS));
  return EXTENSIONS[extname(withoutCompression(file.path)).toLowerCase()] ?? "csv";
}

export const loadFormat = (name: string): Promise<InputFormat> => FORMATS[name as FormatName]();
