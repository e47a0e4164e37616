/** The structures that hyparquet-writer takes. It pins a hyparquet of its own, whose types differ from the reader's. */
import type { writePageHeader } from "hyparquet-writer/src/datapage.js";
import type { writeMetadata } from "hyparquet-writer/src/metadata.js";

type FileMetaData = Parameters<typeof writeMetadata>[1];

export type SchemaElement = FileMetaData["schema"][number];
export type ColumnMetaData = NonNullable<FileMetaData["row_groups"][number]["columns"][number]["meta_data"]>;
export type Statistics = NonNullable<ColumnMetaData["statistics"]>;
export type PageHeader = Parameters<typeof writePageHeader>[1];
