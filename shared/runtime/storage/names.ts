/** The naming rules that every storage shares. */
import { InputError } from "../../model/errors.js";

export const SUCCESS_MARKER = "_SUCCESS";

/** Markers, checksums and work in progress, which Hadoop's tools also pass over. */
export const isHidden = (name: string): boolean => name.startsWith("_") || name.startsWith(".");

export const isGlob = (path: string): boolean => /[*?[{]/.test(path);

/** Leaves `*`, `?`, `[]` and `{}` as the only special characters, so that `data (1)/*.csv` means what it says. */
export const globPattern = (input: string): string => input.replace(/[()|]|^!/g, "\\$&");

export const byPath = (a: string, b: string): number => Buffer.compare(Buffer.from(a), Buffer.from(b));

export const partName = (partition: number, extension: string): string =>
  `part-${String(partition).padStart(5, "0")}${extension}`;

/** A folder is replaced only if an earlier job wrote all of it, so that a mistyped `-o` loses nothing. A subfolder's name ends with `/`. */
export function checkReplaceable(path: string, names: readonly string[]): void {
  const foreign = names.find((name) => name !== SUCCESS_MARKER && !/^part-\d{5}(-[\w-]+)?(\.\w+)?$/.test(name));
  if (foreign === undefined) return;
  throw new InputError("OUTPUT_EXISTS", `${path} holds ${foreign}, which is not part of an earlier result`, {
    hint: "Choose a new or empty folder.",
  });
}

export function noSuchInput(input: string): InputError {
  return new InputError("NO_INPUT", `${input} matches no file`, {
    hint: "Check the path. In a folder, names that start with _ or . are left out.",
  });
}

export function inputChanged(label: string): InputError {
  return new InputError("INPUT_CHANGED", `${label} changed while the job was reading it`, {
    hint: "Run the job again once the file is complete.",
  });
}
