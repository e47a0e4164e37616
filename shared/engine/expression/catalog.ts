import { ARITHMETIC } from "./arithmetic.js";
import { BRANCHES } from "./branches.js";
import { COMPARISONS } from "./comparison.js";
import type { Definition } from "./definition.js";
import { LIKE } from "./like.js";
import { LOGIC } from "./logic.js";
import { IN } from "./membership.js";

/** Every built-in operator and function but `cast`, whose type is given instead of derived. */
export const CATALOG: ReadonlyMap<string, Definition> = new Map(
  Object.entries({
    ...ARITHMETIC,
    ...COMPARISONS,
    ...LOGIC,
    ...BRANCHES,
    in: IN,
    like: LIKE,
  }),
);
