/** Fails if an import breaks the layering that docs/architecture.md describes. */
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path/posix";
import { globSync } from "tinyglobby";

/** A folder may import itself and those before it. */
const LAYERS = ["model", "kernels", "engine", "formats", "planner", "tasks", "runtime", "cluster"]
  .map((name) => `shared/${name}/`)
  .concat("services/", "loadtest/");
const CLUSTER_ONLY = ["bullmq", "ioredis", "prom-client"];

const layerOf = (path: string): number => LAYERS.findIndex((folder) => path.startsWith(folder));

function objection(file: string, specifier: string): string | undefined {
  if (specifier.startsWith(".")) {
    const target = layerOf(join(dirname(file), specifier));
    return target < 0 || target > layerOf(file) ? "lies in a later layer, or in none" : undefined;
  }
  const isConfined = CLUSTER_ONLY.includes(specifier.split("/")[0]);
  return isConfined && !file.startsWith("shared/cluster/") ? "is for shared/cluster/ only" : undefined;
}

for (const file of globSync("{shared,services}/**/*.ts", { ignore: "**/*.test.ts" })) {
  for (const [, specifier] of readFileSync(file, "utf8").matchAll(/(?:\bfrom |\bimport[ (])"([^"\s]+)"/g)) {
    const reason = objection(file, specifier);
    if (!reason) continue;
    console.error(`${file}: "${specifier}" ${reason}`);
    process.exitCode = 1;
  }
}

// Memory from AssemblyScript's allocator would have no guards in checked mode.
for (const file of globSync("shared/kernels/*/**/*.ts", { ignore: "**/allocator.kernel.ts" })) {
  if (!/\bheap\.(alloc|realloc|free)\(/.test(readFileSync(file, "utf8"))) continue;
  console.error(`${file}: allocate through shared/kernels/core/memory.ts`);
  process.exitCode = 1;
}
