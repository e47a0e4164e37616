import { ZSTDDecoder } from "zstddec/stream";

/** The decoder is fed this much at a time, which bounds the work of stopping it. */
const SLICE_BYTES = 8192;
/** Each step that gives nothing ends a frame, and no frame is shorter than 8 bytes. */
const MAX_IDLE_STEPS = SLICE_BYTES / 8 + 2;

async function* slicesOf(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array, void> {
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at += SLICE_BYTES) yield chunk.subarray(at, at + SLICE_BYTES);
  }
}

/**
 * Decompresses a stream of Zstandard frames.
 *
 * The library takes its input synchronously, at most one slice for each step, so one is kept waiting. It does not
 * report damage, but then makes no more progress. And it frees its memory only when its input runs out.
 */
export async function* decompressZstd(
  chunks: AsyncIterable<Uint8Array>,
  damaged: (reason: string) => Error,
): AsyncGenerator<Uint8Array, void> {
  const decoder = new ZSTDDecoder();
  await decoder.init();
  const slices = slicesOf(chunks);
  const waiting: Uint8Array[] = [];
  let idleSteps = 0;
  function* input(): Iterable<Uint8Array> {
    for (let slice = waiting.pop(); slice; slice = waiting.pop()) {
      idleSteps = 0;
      yield slice;
    }
  }
  const steps = decoder.decodeStreaming(input());
  /** The next output, undefined at the end, or what is wrong. */
  const step = (): Uint8Array | undefined | string => {
    try {
      const { value } = steps.next();
      idleSteps = value?.length ? 0 : idleSteps + 1;
      return idleSteps > MAX_IDLE_STEPS ? "its data or checksum is wrong" : value;
    } catch {
      return "it ends in the middle of a frame";
    }
  };
  try {
    for (;;) {
      const slice = waiting.length === 0 && (await slices.next()).value;
      if (slice) waiting.push(slice);
      const output = step();
      if (typeof output === "string") throw damaged(output);
      if (!output) return;
      yield output;
    }
  } finally {
    waiting.length = 0;
    while (step() instanceof Uint8Array);
    await slices.return();
  }
}
