import { createHash } from "node:crypto";

/** A repeatable stream of choices. Streams with different names are independent. */
export class Random {
  private draws = 0;

  constructor(private readonly name: string) {}

  /** From 0 up to 1. */
  next(): number {
    return (
      createHash("sha256")
        .update(`${this.name}/${this.draws++}`)
        .digest()
        .readUInt32LE() /
      2 ** 32
    );
  }

  between(least: number, most: number): number {
    return least + this.next() * (most - least);
  }

  pick<T>(items: readonly T[]): T {
    return items[Math.floor(this.next() * items.length)];
  }
}
