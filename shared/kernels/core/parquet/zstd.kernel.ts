/**
 * Zstandard's frames and blocks (RFC 8878), for input and output that are each whole in the heap, as a page's are.
 * Parquet has no use for dictionaries, and has page checksums of its own, so a frame's is passed over.
 */
import { PADDING_BYTES } from "../../layout";
import { byteAt } from "../bytes";
import { decodeFourHuffmanStreams, decodeOneHuffmanStream, readHuffmanCodes } from "./zstd-literals.kernel";
import { decodeSequences, History, runSequences, Sequence } from "./zstd-sequences.kernel";
import { buildConstantTable, buildTable, readTable, STATE_BYTES, Table } from "./zstd-tables";

const FRAME_MAGIC: u32 = 0xfd2fb528;
const SKIPPABLE_MAGIC: u32 = 0x184d2a50;
const MAX_BLOCK_BYTES = 128 * 1024;
/** A match is at least 3 bytes long. */
const MAX_SEQUENCES = MAX_BLOCK_BYTES / 3;

/** How a block, its literals or a table is stored. A table that is `Plain` is the predefined one. */
enum Storage {
  Plain,
  Constant,
  Coded,
  AsBefore,
}

// biome-ignore format: a table from the specification
const LITERAL_WIDTHS = memory.data<u8>([0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1,1,1,1,2,2,3,3,4,6,7,8,9,10,11,12,13,14,15,16]);
// biome-ignore format: a table from the specification
const LITERAL_SHARES = memory.data<i16>([4,3,2,2,2,2,2,2,2,2,2,2,2,1,1,1,2,2,2,2,2,2,2,2,2,3,2,1,1,1,1,1,-1,-1,-1,-1]);
// biome-ignore format: a table from the specification
const OFFSET_WIDTHS = memory.data<u8>([0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31]);
// biome-ignore format: a table from the specification
const OFFSET_SHARES = memory.data<i16>([1,1,1,1,1,1,2,2,2,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,-1,-1,-1,-1,-1,0,0,0]);
// biome-ignore format: a table from the specification
const LENGTH_WIDTHS = memory.data<u8>([0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1,1,1,1,2,2,3,3,4,4,5,7,8,9,10,11,12,13,14,15,16]);
// biome-ignore format: a table from the specification
const LENGTH_SHARES = memory.data<i16>([1,4,3,2,2,2,2,2,2,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,-1,-1,-1,-1,-1,-1,-1]);

// All that follows is scratch for one call of `decompressZstd`. The large parts are allocated by the first.
const history = changetype<History>(memory.data(offsetof<History>()));
const literalTable = changetype<Table>(memory.data(offsetof<Table>()));
const offsetTable = changetype<Table>(memory.data(offsetof<Table>()));
const lengthTable = changetype<Table>(memory.data(offsetof<Table>()));
let codes: usize = 0;
let hasCodes = false;
let literals: usize = 0;
let literalCount = 0;
let sequences: usize = 0;

function defineTable(table: Table, maxLog: i32, symbols: i32, widths: usize, least: u32): void {
  table.states = heap.alloc(STATE_BYTES << maxLog);
  table.maxLog = maxLog;
  table.symbols = symbols;
  table.widths = widths;
  table.least = least;
}

function allocateScratch(): void {
  defineTable(literalTable, 9, 36, LITERAL_WIDTHS, 0);
  defineTable(offsetTable, 8, 32, OFFSET_WIDTHS, 1);
  defineTable(lengthTable, 9, 53, LENGTH_WIDTHS, 3);
  codes = heap.alloc(4096);
  literals = heap.alloc(MAX_BLOCK_BYTES + PADDING_BYTES);
  sequences = heap.alloc(MAX_SEQUENCES * offsetof<Sequence>());
}

/** Like the other readers here, returns the end of what it read, or 0 if that is unsound. */
function readLiterals(from: usize, end: usize): usize {
  const header = load<u64>(from);
  const storage = i32(header) & 3;
  const format = (i32(header) >> 2) & 3;
  if (storage < Storage.Coded) {
    literalCount = format & 1 ? (i32(header) >> 4) & (format == 1 ? 0xfff : 0xfffff) : (i32(header) >> 3) & 31;
    const headerBytes = format & 1 ? (format >> 1) + 2 : 1;
    from += headerBytes;
    const after = storage == Storage.Plain ? from + literalCount : from + 1;
    if (after > end || literalCount > MAX_BLOCK_BYTES) return 0;
    if (storage == Storage.Plain) memory.copy(literals, from, literalCount);
    else memory.fill(literals, u8(byteAt(from)), literalCount);
    return after;
  }
  const sizeBits = 6 + 4 * max(format, 1);
  literalCount = i32(header >> 4) & ((1 << sizeBits) - 1);
  from += 2 + max(format, 1);
  const after = from + (i32(header >> u64(4 + sizeBits)) & ((1 << sizeBits) - 1));
  if (after > end || literalCount > MAX_BLOCK_BYTES) return 0;
  if (storage == Storage.Coded) {
    from = readHuffmanCodes(from, after, codes);
    hasCodes = from != 0;
  }
  if (!hasCodes) return 0;
  if (format == 0) return decodeOneHuffmanStream(codes, from, after, literals, literalCount) ? after : 0;
  return decodeFourHuffmanStreams(codes, from, after, literals, literalCount) ? after : 0;
}

function chooseTable(table: Table, storage: i32, shares: usize, log: i32, from: usize, end: usize): usize {
  if (from == 0 || from >= end) return 0;
  if (storage == Storage.Coded) return readTable(table, from, end);
  if (storage == Storage.Constant) return buildConstantTable(table, byteAt(from)) ? from + 1 : 0;
  if (storage == Storage.Plain) buildTable(table, shares, table.symbols, log);
  return table.log < 0 ? 0 : from;
}

/** Returns the end of the output, or 0. */
function decodeBlock(from: usize, end: usize, to: usize): usize {
  from = readLiterals(from, end);
  if (from == 0 || from >= end) return 0;
  let count = byteAt(from++);
  if (count == 255) {
    count = 0x7f00 + load<u16>(from);
    from += 2;
  } else if (count >= 128) {
    count = ((count - 128) << 8) + byteAt(from++);
  }
  if (count > MAX_SEQUENCES) return 0;
  if (count > 0) {
    const modes = byteAt(from);
    from = chooseTable(literalTable, modes >> 6, LITERAL_SHARES, 6, from + 1, end);
    from = chooseTable(offsetTable, (modes >> 4) & 3, OFFSET_SHARES, 5, from, end);
    from = chooseTable(lengthTable, (modes >> 2) & 3, LENGTH_SHARES, 6, from, end);
    if (from == 0 || !decodeSequences(literalTable, offsetTable, lengthTable, from, end, count, sequences)) return 0;
  }
  return runSequences(history, sequences, count, literals, literals + literalCount, to);
}

/** The header holds a window size unless the frame is one segment, then a dictionary's id and the content's size. */
function frameHeaderBytes(descriptor: i32): i32 {
  const hasWindow = (descriptor & 0x20) == 0;
  const sizeBytes = descriptor >> 6 == 0 && hasWindow ? 0 : 1 << (descriptor >> 6);
  return 5 + i32(hasWindow) + ((1 << (descriptor & 3)) >> 1) + sizeBytes;
}

/** Whether the input was sound and gave exactly `size` bytes. */
export function decompressZstd(from: usize, inputBytes: i32, to: usize, size: i32): bool {
  if (!sequences) allocateScratch();
  const end = from + inputBytes;
  history.limit = to + size;
  while (from < end) {
    if ((load<u32>(from) & ~15) == SKIPPABLE_MAGIC && load<u32>(from, 4) < u32(end - from)) {
      from += 8 + load<u32>(from, 4);
      continue;
    }
    if (load<u32>(from) != FRAME_MAGIC) return false;
    const descriptor = byteAt(from + 4);
    from += frameHeaderBytes(descriptor);
    history.start = to;
    history.latest = 1;
    history.second = 4;
    history.third = 8;
    hasCodes = false;
    literalTable.log = offsetTable.log = lengthTable.log = -1;
    for (let isLast = false; !isLast; ) {
      const header = load<u32>(from) & 0xffffff;
      const storage = (header >> 1) & 3;
      const length = header >> 3;
      const body = from + 3;
      isLast = (header & 1) != 0;
      from = body + (storage == Storage.Constant ? 1 : length);
      if (from > end || storage == Storage.AsBefore) return false;
      if (storage != Storage.Coded && length > u32(history.limit - to)) return false;
      if (storage == Storage.Plain) memory.copy(to, body, length);
      if (storage == Storage.Constant) memory.fill(to, u8(byteAt(body)), length);
      to = storage == Storage.Coded ? decodeBlock(body, from, to) : to + length;
      if (to == 0) return false;
    }
    // The flag for a checksum happens to be its size.
    from += descriptor & 4;
  }
  return from == end && to == history.limit;
}
