/** What a cell shows of its file's decimal mark. */
export enum DecimalSpelling {
  Missing,
  Integer,
  Word,
  /** `1,5` or `1.234,567` */
  Comma,
  /** `1.5` */
  Point,
  /** `1.234.567`, which may also be an address or a version. */
  Grouped,
  /** `1,234` */
  DoubtfulComma,
  /** `1.234` */
  DoubtfulPoint,
}
