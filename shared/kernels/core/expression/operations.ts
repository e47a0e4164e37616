// What the expression kernels and their callers share. This file is both TypeScript and AssemblyScript.

/** A condition's value, in a byte for each row. */
export enum Truth {
  False,
  True,
  Unknown,
}

/** How two values compare, in a byte for each row. */
export enum Order {
  Less,
  Equal,
  Greater,
  /** One of them is NULL or NaN. */
  Unknown,
  /** The comparison that was tried cannot tell. */
  Undecided,
}

/** From `Round` on, the second operand is the number of decimal places to keep. */
export enum Operation {
  Add,
  Subtract,
  Multiply,
  /** For exact numbers, the quotient's whole part. */
  Divide,
  Remainder,
  PositiveRemainder,
  Round,
  RoundEven,
  Floor,
  Ceiling,
  Truncate,
}

/** In a LIKE pattern. UTF-8 uses neither byte. */
export const ANY_TEXT = 0xff;
export const ANY_CHARACTER = 0xfe;

export const MAX_SCALE = 38;

/** The longest text of a number that the kernels calculate with. */
export const MAX_LONG_BYTES = 80;
