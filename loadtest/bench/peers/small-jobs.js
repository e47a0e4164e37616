// Runs a small job many times through the library, on a cluster if a URL is given, and writes each one's milliseconds.
import { writeFileSync } from "node:fs";
import { connect, top } from "#dist/index.js";

const [input, output, count, url] = process.argv.slice(2);
const run = url ? connect(url).top : top;
const times = [];
let rows;
for (let job = 0; job < Number(count); job++) {
  const started = performance.now();
  ({ rows } = await run(input, { by: "page_id", score: "clicks", k: 3 }));
  times.push(performance.now() - started);
}
writeFileSync(output, JSON.stringify({ times, rows }));
