// Plain JavaScript, because it runs before anything is installed.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";

/**
 * Runs npm with its messages on stderr, so that stdout carries results only. Exits if it fails.
 * @param {string[]} args
 */
function npm(args) {
  const { status } = spawnSync("npm", args, { stdio: ["ignore", 2, 2], shell: process.platform === "win32" });
  if (status !== 0) process.exit(status ?? 1);
}

/** Installs the dependencies if they are missing, and brings dist/ up to date. */
export function installAndBuild() {
  if (!existsSync("node_modules/.package-lock.json")) npm(["ci", "--ignore-scripts", "--include=dev"]);
  npm(["run", "--silent", "build"]);
}
