"""A grouped top-k in Polars: polars_top.py THREADS FORM INPUT BY SCORE K OUTPUT"""
import os
import sys

threads, form, source, by, score, k, output = sys.argv[1:]
os.environ["POLARS_MAX_THREADS"] = threads

import polars as pl

scan = {"csv": pl.scan_csv, "jsonl": pl.scan_ndjson, "parquet": pl.scan_parquet}[source.rsplit(".", 1)[1]]
rows = scan(source)
rank = pl.col(score).rank("ordinal", descending=True).over(by).cast(pl.Int64).alias("rank")
if form == "top_k_by":
    rows = rows.group_by(by).agg(pl.all().top_k_by(score, int(k))).explode(pl.exclude(by))
rows.with_columns(rank).filter(pl.col("rank") <= int(k)).sink_csv(output)
