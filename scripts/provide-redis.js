// The cluster's tests kill, restart and replicate real servers, so they need the program itself, and are never skipped.
import { spawnSync } from "node:child_process";

/** Each package manager, and its commands that install Redis. */
const INSTALLERS = {
  "apt-get": [["update"], ["install", "--yes", "--no-install-recommends", "redis-server"]],
  dnf: [["install", "--assumeyes", "redis"]],
  apk: [["add", "redis"]],
  pacman: [["--sync", "--noconfirm", "redis"]],
  zypper: [["--non-interactive", "install", "redis"]],
  brew: [["install", "redis"]],
};

/** @param {string} program */
const isOnPath = (program) => spawnSync(program, ["--version"], { stdio: "ignore" }).error === undefined;

/** Containers share the host's network, so that replicas and Sentinels find each other. Only Linux offers that. */
async function hasDocker() {
  if (process.platform !== "linux") return false;
  const { getContainerRuntimeClient } = await import("testcontainers");
  return getContainerRuntimeClient().then(
    () => true,
    () => false,
  );
}

function install() {
  const [manager, commands] = Object.entries(INSTALLERS).find(([name]) => isOnPath(name)) ?? [];
  if (!manager || !commands) return;
  const asRoot = manager === "brew" || process.getuid?.() === 0 ? [] : ["sudo"];
  console.error(`The tests need Redis, and neither redis-server nor Docker is here. Installing it with ${manager}.`);
  for (const args of commands) {
    const [program, ...rest] = [...asRoot, manager, ...args];
    spawnSync(program, rest, { stdio: "inherit", env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" } });
  }
}

/** Returns the variables that tell the test harness where Redis is. Exits if there is no way to get one. */
export async function provideRedis() {
  if (isOnPath("redis-server")) return {};
  if (await hasDocker()) {
    console.error("redis-server is not on PATH, so the tests run Redis in containers.");
    return { SHARDRANK_TEST_REDIS: "container" };
  }
  install();
  if (isOnPath("redis-server")) return {};
  console.error("The tests need redis-server on PATH, or Docker. Install either, and run them again.");
  process.exit(1);
}
