import { allocate, bytes, bytesAt, type Pointer, release } from "../../kernels/heap.js";
import { MIB } from "../../model/limits.js";
import type { FileReader } from "../../model/table.js";
import { type Decompress, loadCodec } from "./codecs.js";
import type { Dictionary } from "./encodings.js";
import { damaged } from "./faults.js";
import type { Chunk } from "./footer.js";
import { Page, type PageContents } from "./page.js";
import { type PageHeader, readPageHeader } from "./page-header.js";
import type { Leaf } from "./schema.js";

/** A header is small unless it has the statistics of very long strings. */
const MAX_HEADER_BYTES = 16 * MIB;

/** The pages of a chunk that are in memory. They are fetched a window at a time, and decompressed one by one on demand. */
export class PageQueue {
  readonly pages: Page[] = [];
  /** The entries of all pages fetched so far. */
  entries = 0;
  private offset: number;
  /** What is known of the size of the page at `offset`. */
  private leastBytes = 0;
  private readonly contents = new Map<Page, PageContents>();
  private dictionaryPage: Page | undefined;
  private dictionary: Dictionary | undefined;

  constructor(
    private readonly leaf: Leaf,
    readonly chunk: Chunk,
    private readonly reader: FileReader,
    private readonly windowBytes: number,
  ) {
    this.offset = chunk.start;
  }

  get isExhausted(): boolean {
    return this.entries === this.chunk.entries;
  }

  /** About what an entry takes once it is a value. An id stands for a value of the dictionary's mean size. */
  get entryBytes(): number {
    const { uncompressedBytes = 0, entries = 0 } = this.dictionaryPage?.header ?? {};
    return Math.max(this.chunk.uncompressedBytes / this.chunk.entries, uncompressedBytes / Math.max(entries, 1));
  }

  async fetchUpTo(entry: number): Promise<void> {
    while (this.entries < entry) await this.fetch();
  }

  /** Reads one window, which adds any number of pages, or none if the next page turns out to be larger. */
  private async fetch(): Promise<void> {
    const { chunk, leaf, pages } = this;
    const left = chunk.end - this.offset;
    if (this.leastBytes > left) throw damaged(leaf.where, "a chunk ends before its last value");
    const decompress = await loadCodec(chunk.codec, leaf.where);
    const length = Math.min(left, Math.max(this.windowBytes, this.leastBytes));
    const window = allocate(length);
    const pagesBefore = pages.length;
    try {
      const count = await this.reader.read(bytesAt(window, length), this.offset);
      if (count < length) throw damaged(leaf.where, "the file ends inside a chunk");
      this.addPages(window, window + length, decompress);
    } finally {
      // Pages leave in order, so the window lasts as long as its last one.
      if (pages.length > pagesBefore) pages[pages.length - 1].own(window);
      else release(window);
    }
  }

  open(page: Page): PageContents {
    const contents = this.contents.get(page) ?? page.readData(() => this.openDictionary());
    this.contents.set(page, contents);
    return contents;
  }

  /** Frees the pages that end by this entry. */
  dropUpTo(entry: number): void {
    const kept = this.pages.findIndex((page) => page.end > entry);
    for (const page of this.pages.splice(0, kept < 0 ? this.pages.length : kept)) {
      this.contents.delete(page);
      page.dispose();
    }
  }

  dispose(): void {
    this.dropUpTo(Infinity);
    this.dictionaryPage?.dispose();
  }

  private addPages(start: Pointer, end: Pointer, decompress: Decompress | undefined): void {
    const { leaf } = this;
    for (let at = start; !this.isExhausted; ) {
      const header = readPageHeader(at, end, leaf.where);
      if (!header) {
        const left = this.chunk.end - this.offset;
        if (end - at >= Math.min(left, MAX_HEADER_BYTES)) throw damaged(leaf.where, "a page's header cannot be read");
        this.leastBytes = Math.min(2 * (end - at), left);
        return;
      }
      this.leastBytes = header.headerBytes + header.storedBytes;
      if (at + this.leastBytes > end) return;
      this.addPage(header, at + header.headerBytes, decompress);
      at += this.leastBytes;
      this.offset += this.leastBytes;
    }
  }

  private addPage(header: PageHeader, body: Pointer, decompress: Decompress | undefined): void {
    const { leaf } = this;
    if (header.kind === "dictionary") {
      if (this.dictionaryPage) throw damaged(leaf.where, "a chunk has two dictionaries");
      // It outlives its window.
      const copy = allocate(header.storedBytes);
      bytes.copyWithin(copy, body, body + header.storedBytes);
      this.dictionaryPage = new Page(leaf, header, copy, decompress, 0);
      this.dictionaryPage.own(copy);
    } else if (header.entries > 0) {
      if (this.entries + header.entries > this.chunk.entries)
        throw damaged(leaf.where, "a chunk has more values than the footer says");
      this.pages.push(new Page(leaf, header, body, decompress, this.entries));
      this.entries += header.entries;
    }
  }

  private openDictionary(): Dictionary {
    if (!this.dictionaryPage) throw damaged(this.leaf.where, "a page refers to a dictionary that is not there");
    this.dictionary ??= this.dictionaryPage.readDictionary();
    return this.dictionary;
  }
}
