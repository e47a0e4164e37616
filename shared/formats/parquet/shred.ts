/** Takes a column apart into Parquet's leaves, each with its repetition and definition levels. nested.ts is the reverse. */

import { parseNested, type Tree } from "../../engine/batch/nested.js";
import { pointerList, readStrings, type Spans, writeStrings } from "../../engine/batch/vector.js";
import type { Arena } from "../../kernels/arena.js";
import { int32s, type Pointer } from "../../kernels/heap.js";
import { uniqueNames } from "../../model/names.js";
import { type Column, type DataType, isNested, type ScalarType } from "../../model/types.js";
import type { Levels } from "./schema.js";
import type { SchemaElement } from "./written-metadata.js";

export interface LeafShape extends Levels {
  path: string[];
  type: ScalarType;
  /** Its entry in the schema, which lacks a type until the values have been surveyed. */
  element: SchemaElement;
}

/** One leaf's entries. The levels are 32-bit integers. */
export interface Shreds {
  count: number;
  cells: Spans;
  definitions: Pointer;
  repetitions: Pointer;
}

interface Gathered {
  texts: (string | null)[];
  definitions: number[];
  repetitions: number[];
}

/** Adds one value, whose first entries repeat at the given level. */
type Add = (tree: Tree, repetition: number) => void;

export class Shredder {
  readonly elements: SchemaElement[] = [];
  readonly leaves: LeafShape[] = [];
  private gathered: Gathered[] = [];
  private readonly addRow: Add;

  constructor(private readonly column: Column) {
    this.addRow = this.field([column.name], column.type, { definition: 0, repetition: 0 });
  }

  /** For each leaf. Throws a SyntaxError if a nested cell does not have the shape of its type. */
  shred(cells: Spans, rows: number, arena: Arena): Shreds[] {
    const { type } = this.column;
    if (!isNested(type)) {
      const definitions = arena.take(4 * rows);
      int32s.fill(1, definitions >> 2, (definitions >> 2) + rows);
      return [{ count: rows, cells, definitions, repetitions: 0 }];
    }
    this.gathered = this.leaves.map(() => ({ texts: [], definitions: [], repetitions: [] }));
    for (const text of readStrings(cells, rows, arena)) this.addRow(text === null ? null : parseNested(text, type), 0);
    return this.gathered.map(({ texts, definitions, repetitions }) => ({
      count: texts.length,
      cells: writeStrings(texts, arena),
      definitions: pointerList(definitions, arena),
      repetitions: pointerList(repetitions, arena),
    }));
  }

  /** Gives one entry to each leaf from `first` up to `end`. */
  private emit(first: number, end: number, text: string | null, definition: number, repetition: number): void {
    for (let leaf = first; leaf < end; leaf++) {
      const { texts, definitions, repetitions } = this.gathered[leaf];
      texts.push(text);
      definitions.push(definition);
      repetitions.push(repetition);
    }
  }

  /** Every field is optional, except a map's key. */
  private field(path: string[], type: DataType, outer: Levels, isKey = false): Add {
    const levels = { ...outer, definition: outer.definition + Number(!isKey) };
    const element: SchemaElement = { name: path[path.length - 1], repetition_type: isKey ? "REQUIRED" : "OPTIONAL" };
    this.elements.push(element);
    const first = this.leaves.length;
    const addValue = this.content(path, type, levels, element);
    const end = this.leaves.length;
    return (tree, repetition) => {
      const isMissing = tree === null || (isKey && type !== "string" && /^(nan?|n\/a|null|)$/i.test(String(tree)));
      if (isMissing ? isKey : Array.isArray(tree) !== isNested(type))
        throw new SyntaxError("A value does not fit its type");
      if (isMissing) this.emit(first, end, null, outer.definition, repetition);
      else addValue(tree, repetition);
    };
  }

  private content(path: string[], type: DataType, levels: Levels, element: SchemaElement): Add {
    const first = this.leaves.length;
    if (!isNested(type)) {
      this.leaves.push({ ...levels, path, type, element });
      return (tree, repetition) => this.emit(first, first + 1, tree as string, levels.definition, repetition);
    }
    if (type.kind === "struct") {
      element.num_children = type.fields.length;
      const names = uniqueNames(type.fields.map((field) => field.name));
      return record(type.fields.map((field, place) => this.field([...path, names[place]], field.type, levels)));
    }
    const [tag, name] = type.kind === "map" ? (["MAP", "key_value"] as const) : (["LIST", "list"] as const);
    Object.assign(element, { num_children: 1, converted_type: tag, logical_type: { type: tag } });
    this.elements.push({ name, repetition_type: "REPEATED", num_children: type.kind === "map" ? 2 : 1 });
    const inner = { definition: levels.definition + 1, repetition: levels.repetition + 1 };
    const addItem =
      type.kind === "list"
        ? this.field([...path, name, "element"], type.element, inner)
        : record([
            this.field([...path, name, "key"], type.key, inner, true),
            this.field([...path, name, "value"], type.value, inner),
          ]);
    const end = this.leaves.length;
    return (items, repetition) => {
      if (items?.length === 0) this.emit(first, end, null, levels.definition, repetition);
      for (const [place, item] of (items as Tree[]).entries())
        addItem(item, place === 0 ? repetition : inner.repetition);
    };
  }
}

function record(fields: readonly Add[]): Add {
  return (tree, repetition) => {
    for (const [place, add] of fields.entries()) add((tree as Tree[])[place] ?? null, repetition);
  };
}
