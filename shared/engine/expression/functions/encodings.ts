/** Digests and encodings of a text's UTF-8 bytes. There is no binary type, so what is decoded is read as UTF-8. */

import { kernels } from "../../../kernels/heap.js";
import { lazily } from "../../../model/lazy.js";
import { isNumeric } from "../../../model/types.js";
import { batched, SPANS, textFrom } from "../batched.js";
import type { Definition, Definitions } from "../definition.js";
import { INT64, INTEGER, TEXT } from "../parameters.js";
import { scalar, specialized } from "../scalar.js";

const crypto = lazily<typeof import("node:crypto")>("node:crypto");
const zlib = lazily<typeof import("node:zlib")>("node:zlib");

const digest = (algorithm: string, text: string): string => crypto().hash(algorithm, text);

const recode = (from: BufferEncoding, to: BufferEncoding): Definition =>
  scalar([TEXT], "string", (text) => Buffer.from(text, from).toString(to));

const unsigned = (value: bigint, radix: number): string => BigInt.asUintN(64, value).toString(radix).toUpperCase();

export const ENCODINGS: Definitions = {
  md5: batched([SPANS], "string", (batch, texts) => {
    const { rows, arena } = batch;
    const sines = Uint32Array.from({ length: 64 }, (_, step) => 2 ** 32 * Math.abs(Math.sin(step + 1)));
    return textFrom(batch, (to) =>
      kernels.digestMd5(texts, rows, arena.copy(new Uint8Array(sines.buffer)), arena.take(32 * rows), to),
    );
  }),
  sha1: scalar([TEXT], "string", (text) => digest("sha1", text)),
  sha2: scalar([TEXT, INTEGER], "string", (text, bits) =>
    [0, 224, 256, 384, 512].includes(bits) ? digest(`sha${bits || 256}`, text) : null,
  ),
  crc32: scalar([TEXT], "bigint", (text) => zlib().crc32(text)),
  base64: recode("utf8", "base64"),
  unbase64: recode("base64", "utf8"),
  hex: specialized([1, 1], ([value]) =>
    isNumeric(value.type)
      ? scalar([INT64], "string", (number) => unsigned(number, 16))
      : scalar([TEXT], "string", (text) => Buffer.from(text).toString("hex").toUpperCase()),
  ),
  unhex: scalar([TEXT], "string", (text) =>
    /^[\da-f]*$/i.test(text) ? Buffer.from(text.length % 2 ? `0${text}` : text, "hex").toString() : null,
  ),
  bin: scalar([INT64], "string", (number) => unsigned(number, 2)),
};
