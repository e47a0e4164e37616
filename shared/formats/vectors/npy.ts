/** NumPy's format: a magic string, a version, a length, and a Python dictionary that describes the array after it. */
import { InputError, quoted } from "../../model/errors.js";
import { KIB } from "../../model/limits.js";
import type { FileInfo, FileSource } from "../../model/table.js";
import type { Inspection } from "../format.js";
import { type MatrixLayout, matrixInspection, readStart, rowBytesOf } from "./matrix.js";
import { NUMBER_TYPES, type NumberType } from "./number-types.js";

const MAGIC = "\x93NUMPY";
const MAX_HEADER_BYTES = 16 * KIB;

export async function inspectNpy(file: FileInfo, files: FileSource): Promise<Inspection<MatrixLayout>> {
  const refuse = (cause: string): InputError =>
    new InputError("BAD_NPY", `${file.label} ${cause}`, {
      hint: "Write an uncompressed array of numbers, with a row for each vector, by numpy.save.",
    });
  const start = await readStart(file, MAX_HEADER_BYTES, files);
  const version = start[MAGIC.length];
  if (start.length < 12 || start.toString("latin1", 0, MAGIC.length) !== MAGIC || version < 1 || version > 3) {
    throw refuse("is not a .npy file of version 1, 2 or 3");
  }
  const dataStart = version === 1 ? 10 + start.readUInt16LE(8) : 12 + start.readUInt32LE(8);
  const header = start.toString("latin1", 10, dataStart);
  const field = (name: string, value: string): string | undefined =>
    new RegExp(`['"]${name}['"]\\s*:\\s*${value}`).exec(header)?.[1];

  const descr = field("descr", `['"]([^'"]*)`) ?? "records";
  const type = descr.replace(/^[<>|=]/, "") as NumberType;
  if (!Object.hasOwn(NUMBER_TYPES, type)) throw refuse(`holds ${quoted(descr)}, not real numbers`);
  const shape = field("shape", String.raw`\(([\d\sL,]*)\)`)?.match(/\d+/g)?.map(Number);
  const isByColumn = field("fortran_order", "(True)") !== undefined;
  if (!shape || (isByColumn && shape.length > 2)) throw refuse("does not have the shape of a list of vectors");
  // One axis is a single vector. Past the second, the axes of each row are flattened, as an image's would be.
  const [rows, ...axes] = shape.length === 1 ? [1, ...shape] : shape;
  const dimension = axes.reduce((product, size) => product * size);
  const layout = { dataStart, rows, dimension, type, isBigEndian: descr.startsWith(">"), isByColumn };
  const size = dataStart + rows * rowBytesOf(layout);
  if (file.size !== size) throw refuse(`has ${file.size} bytes, but its header calls for ${size}`);
  return matrixInspection(file, layout);
}
