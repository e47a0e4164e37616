// This file is both TypeScript and AssemblyScript.

/** What `setWordsAside` met, as bits. */
export enum Aside {
  Nan = 1,
  Infinite = 2,
  /** A cell with room for more digits than a double holds. */
  Long = 4,
}
