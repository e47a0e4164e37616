import type { InputFormat } from "../format.js";
import { type MatrixLayout, matrixInspection, readMatrix, readStart, rowBytesOf } from "./matrix.js";
import { inspectNpy } from "./npy.js";

export { libsvm } from "./libsvm.js";

const rowNumber = async (_: unknown, row: number): Promise<number> => row + 1;

export const npy: InputFormat<MatrixLayout> = {
  inspect: (file, _options, files) => inspectNpy(file, files),
  read: readMatrix,
  lineAt: rowNumber,
};

/** Each vector is its dimension and then its components, as little-endian 32-bit values. */
export const fvecs: InputFormat<MatrixLayout> = {
  async inspect(file, _options, files) {
    const start = await readStart(file, 4, files);
    const dimension = start.length === 4 ? start.readInt32LE() : 1;
    const layout = { dataStart: 0, dimension, type: "f4", isCounted: true } as const;
    return matrixInspection(file, { ...layout, rows: Math.ceil(file.size / rowBytesOf(layout)) });
  },
  read: readMatrix,
  lineAt: rowNumber,
};
