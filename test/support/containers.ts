/**
 * Runs the containers that a deployment file describes as plain processes, with the file's own commands and variables.
 * Only what a container runtime would supply is stood in for: each container gets a loopback address of its own, host
 * names become those addresses, and volumes become temporary folders.
 */
import { execFile, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { onTestFinished, vi } from "vitest";
import { CLI } from "./cli.js";
import { folderWith } from "./files.js";

export const run = promisify(execFile);

const PATH = `${dirname(process.execPath)}:${process.env.PATH}`;

/**
 * A container is `{ host, args, env, volumes: { path: name }, probe }`, and `probe` is a command or `{ port, path }`.
 * They start in order, each once the one before is ready, and end with the test.
 */
export async function rehearse(containers) {
  const subnet = `127.${randomInt(1, 255)}.${randomInt(1, 255)}`;
  const folders = new Map();
  const folderOf = (volume) => folders.get(volume) ?? folders.set(volume, folderWith()).get(volume);
  const started = [];
  for (const { host, args, env, volumes = {}, probe } of containers) {
    const address = `${subnet}.${started.length + 2}`;
    // A volume with no name is the container's own.
    const mounted = (path) => folderOf(volumes[path] ?? `${address}${path}`);
    const localized = (text) =>
      text
        .replace(/\*(?=:\d)|\b127\.0\.0\.1\b/, address)
        .replace(/(?<=^redis:\/\/)[\w-]+/, (name) => started.find((other) => other.host === name).address)
        .replace(/(?<=^|=)\/.*/, (path) => {
          const mount = Object.keys(volumes).find((target) => `${path}/`.startsWith(`${target}/`));
          if (!mount) throw new Error(`${host} names ${path}, which is on no volume`);
          return mounted(mount) + path.slice(mount.length);
        });
    const variables = {
      PATH,
      ...Object.fromEntries(Object.entries(env).map(([name, text]) => [name, localized(text)])),
    };
    const [program, ...rest] =
      args[0] === "redis-server" ? [...args, "--bind", address] : [process.execPath, CLI, ...args.map(localized)];
    const child = spawn(program, rest, { env: variables, cwd: folderWith() });
    const ended = once(child, "exit");
    let log = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (log += chunk));
    onTestFinished(() => child.kill("SIGKILL") && ended);

    const check = Array.isArray(probe)
      ? () => run(probe[0], probe.slice(1).map(localized), { env: variables })
      : async () =>
          (await fetch(`http://${address}:${probe.port}${probe.path}`)).ok || Promise.reject(new Error("Not ready"));
    await vi.waitFor(check, { timeout: 40_000, interval: 200 }).catch((cause) => {
      throw new Error(`${host} did not become ready:\n${log}`, { cause });
    });
    const stop = async () => child.kill("SIGTERM") && (await ended)[0];
    started.push({ host, address, url: `http://${address}:7070`, env: variables, log: () => log, stop });
  }
  return { started, folderOf };
}
