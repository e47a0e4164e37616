import type { ReadOptions } from "./options.js";

/** How an input is read. */
export interface Description {
  files: {
    path: string;
    bytes: number;
    compression?: string;
    /** Whether several threads can share it. */
    isSplittable: boolean;
    /** Those that were given, and those that were detected or are defaults. */
    options: ReadOptions;
  }[];
  /** The columns that `name=value` folders give. */
  partitions: { name: string; values: (string | null)[] }[];
  /** A field of a struct whose type is inferred comes after its column, as `user.id`. */
  columns: { name: string; type: string; reason: string }[];
}
