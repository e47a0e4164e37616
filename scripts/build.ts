/** Compiles the kernels and bundles the entry points and the dashboard into dist/. With --types, also emits the library's declarations. */

import { execFileSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { build } from "esbuild";
import { buildKernels } from "./build-kernels.js";
import { bundle } from "./bundle.js";

await buildKernels();

for (const name of readdirSync("dist")) {
  if (name !== "kernels" && name !== "types") rmSync(`dist/${name}`, { recursive: true });
}
await bundle();

await build({
  entryPoints: ["app.ts", "app.css", "index.html", "icon.svg"].map(
    (name) => `services/coordinator/dashboard/page/${name}`,
  ),
  outdir: "dist/dashboard",
  bundle: true,
  format: "esm",
  target: "es2022",
  loader: { ".html": "copy", ".svg": "copy" },
  logLevel: "warning",
});

if (process.argv.includes("--types")) {
  execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.types.json"], {
    stdio: "inherit",
  });
}
