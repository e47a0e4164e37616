import type { Arena } from "../../kernels/arena.js";
import { bytes, int32s, type Pointer } from "../../kernels/heap.js";
import { Element } from "../../kernels/similar/layout.js";
import { scalarJson } from "../batch/nested.js";
import { type Spans, type TextVector, writeStrings } from "../batch/vector.js";

const ARRAYS = { [Element.Byte]: Uint8Array, [Element.Single]: Float32Array, [Element.Double]: Float64Array };

/** A column of lists of numbers, as a binary file holds them. Only an operator that asks for `spans` pays for JSON. */
export class BinaryVectors implements TextVector {
  readonly form = "text";
  private json: Spans | undefined;

  /** `starts` holds the address of each row's components, which is a multiple of their size. */
  constructor(
    readonly starts: Pointer,
    readonly element: Element,
    readonly dimension: number,
    private readonly rows: number,
    private readonly arena: Arena,
  ) {}

  get spans(): Spans {
    this.json ??= writeStrings(
      Array.from({ length: this.rows }, (_, row) => this.textOf(row)),
      this.arena,
    );
    return this.json;
  }

  textOf(row: number): string {
    const start = int32s[(this.starts >> 2) + row];
    const values: ArrayLike<number> = new ARRAYS[this.element](bytes.buffer as ArrayBuffer, start, this.dimension);
    return `[${Array.from(values, (value) => (Number.isFinite(value) ? value : scalarJson(String(value), "double")))}]`;
  }
}
