// The cluster's tests kill, restart and replicate real servers, so they need the program itself, and are never skipped.
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";

/** A private copy needs no root, starts no system service, and goes with node_modules. */
const FOLDER = resolve("node_modules/.cache/redis");
const SERVER = join(FOLDER, "redis-server");

/** @param {string} program */
const works = (program) => spawnSync(program, ["--version"], { stdio: "ignore" }).status === 0;

/** @type {(program: string, ...args: string[]) => void} */
const run = (program, ...args) => void spawnSync(program, args, { stdio: ["ignore", 2, 2] });

/** Containers share the host's network, so that replicas and Sentinels find each other. Only Linux offers that. */
async function hasDocker() {
  if (process.platform !== "linux") return false;
  const { getContainerRuntimeClient } = await import("testcontainers");
  return getContainerRuntimeClient().then(
    () => true,
    () => false,
  );
}

/**
 * Each package manager, and how it puts Redis under `usr/` in the folder, with the libraries that the machine lacks.
 * @type {Record<string, () => void>}
 */
const INSTALLERS = {
  "apt-get"() {
    const [lists, archives] = ["lists", "archives"].map((name) => join(FOLDER, name));
    for (const folder of [lists, archives]) mkdirSync(join(folder, "partial"), { recursive: true });
    const settings = [`Dir::State::Lists=${lists}`, `Dir::Cache=${FOLDER}`, "Debug::NoLocking=1"];
    const options = ["-qq", ...settings.flatMap((setting) => ["-o", setting])];
    const download = ["install", "--download-only", "--reinstall", "--no-install-recommends"];
    run("apt-get", ...options, "update");
    run("apt-get", ...options, ...download, "redis-server", "redis-tools");
    for (const name of readdirSync(archives)) {
      if (name.endsWith(".deb")) run("dpkg-deb", "--extract", join(archives, name), FOLDER);
    }
    for (const folder of [lists, archives]) rmSync(folder, { recursive: true });
  },
  micromamba() {
    const prefix = join(FOLDER, "usr");
    run("micromamba", "create", "-qy", "-p", prefix, "--override-channels", "-c", "conda-forge", "redis-server");
  },
};

/** Starts the copy under `usr/` beside it. */
const LAUNCHER = `#!/bin/sh
usr="\${0%/*}/usr"
for folder in "$usr"/lib/*-linux-*; do export LD_LIBRARY_PATH="$folder\${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"; done
exec "$usr/bin/redis-server" "$@"
`;

function install() {
  for (const [manager, installer] of Object.entries(INSTALLERS)) {
    if (!works(manager)) continue;
    console.error(
      `The tests need Redis, and neither redis-server nor Docker is here. ${manager} puts one in ${FOLDER}.`,
    );
    rmSync(FOLDER, { recursive: true, force: true });
    mkdirSync(FOLDER, { recursive: true });
    installer();
    writeFileSync(SERVER, LAUNCHER, { mode: 0o755 });
    if (works(SERVER)) return true;
  }
  return false;
}

/** Returns the variables that tell the test harness where Redis is. Exits if there is no way to get one. */
export async function provideRedis() {
  if (works("redis-server")) return {};
  const onPath = { PATH: `${process.env.PATH}${delimiter}${FOLDER}` };
  if (works(SERVER)) return onPath;
  if (await hasDocker()) {
    console.error("redis-server is not on PATH, so the tests run Redis in containers.");
    return { SHARDRANK_TEST_REDIS: "container" };
  }
  if (install()) return onPath;
  console.error("The tests need redis-server on PATH, Docker, apt-get or micromamba. Install one, and run them again.");
  process.exit(1);
}
