import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { similar } from "../services/index.js";
import { DATA } from "./support/files.js";
import { bruteForce, numbersOf, plainScore } from "./support/vectors.js";

test("NGT's published SIFT neighbours", async () => {
  const path = (name) => join(DATA, "dense", name);
  const options = { header: false, vector: "c1..c128", metric: "euclid", k: 20 };
  const published = numbersOf(readFileSync(path("sift-query-3.published-top20.csv"), "utf8"));
  // Three queries are scanned. Repeated, they are enough for the screen.
  for (const copies of [1, 90]) {
    const { rows } = await similar(Array(copies).fill(path("sift-query-3.tsv")), path("sift-dataset-5k.tsv"), options);
    expect(rows).toHaveLength(60 * copies);
    for (const [place, row] of rows.entries()) {
      const [query, rank, item, distance] = published[place % 60];
      expect([(row.query_id % 3) + 1, row.rank, row.item_id + 1]).toEqual([query, rank, item]);
      expect(row.score).toBeCloseTo(distance, 2);
    }
  }
});

test.each([
  ["heart_scale", "euclid"],
  ["heart_scale", "dot"],
  ["agaricus.txt.test", "jaccard"],
  ["agaricus.txt.test", "hamming"],
  ["news20-multiclass.gz", "cosine"],
  ["news20-multiclass.gz", "manhattan"],
])("a self join of %s by %s", async (name, metric) => {
  const path = join(DATA, "sparse", name);
  const text = String(name.endsWith(".gz") ? gunzipSync(readFileSync(path)) : readFileSync(path));
  const vectors = text
    .trim()
    .split("\n")
    .map(
      (line) =>
        new Map(
          line
            .trim()
            .split(/\s+/)
            .slice(1)
            .map((pair) => pair.split(":").map(Number)),
        ),
    );
  const score = (query, item) => {
    const features = [...new Set([...vectors[query].keys(), ...vectors[item].keys()])];
    return plainScore(metric, ...[query, item].map((row) => features.map((feature) => vectors[row].get(feature) ?? 0)));
  };
  const isChecked = (query) => query % Math.ceil(vectors.length / 12) === 0;
  const allows = (query, item) => isChecked(query) && query !== item;
  const wanted = bruteForce(vectors.length, vectors.length, score, { metric, allows });

  const { rows } = await similar(path, { metric });
  expect(rows).toHaveLength(10 * vectors.length);
  for (const [place, row] of rows.filter((own) => isChecked(own.query_id)).entries()) {
    expect(Number(row.score)).toBeCloseTo(wanted[place][1], 10);
    // Where sums are exact, so is the choice among ties.
    if (metric === "jaccard" || metric === "hamming") expect(row.item_id).toBe(wanted[place][3]);
    else expect(score(row.query_id, row.item_id)).toBeCloseTo(wanted[place][1], 10);
  }
});
