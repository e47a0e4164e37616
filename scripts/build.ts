/** Compiles the kernels and bundles the entry points and the dashboard into dist/. With --types, also emits the library's declarations. */
import { execFileSync } from "node:child_process";
import { chmodSync, readdirSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build, type Plugin } from "esbuild";
import { buildKernels } from "./build-kernels.js";

/** Every thread that reads Parquet loads these small modules, so they are bundled although other packages are not. */
const bundleHyparquet: Plugin = {
  name: "bundle-hyparquet",
  setup: (bundler) =>
    bundler.onResolve({ filter: /^hyparquet(-writer)?\/src\// }, ({ path }) => ({
      path: fileURLToPath(import.meta.resolve(path)),
    })),
};

await buildKernels();

for (const name of readdirSync("dist")) {
  if (name !== "kernels" && name !== "types") rmSync(`dist/${name}`, { recursive: true });
}
// Start-up time is mostly module loading, so the sources are bundled, and split wherever they import lazily.
await build({
  entryPoints: { index: "services/index.ts", cli: "services/cli/main.ts", thread: "shared/runtime/thread.ts" },
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  packages: "external",
  external: ["#*"],
  plugins: [bundleHyparquet],
  logLevel: "warning",
});
chmodSync("dist/cli.js", 0o755);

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
