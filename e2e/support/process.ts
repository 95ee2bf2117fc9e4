import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { type AddressInfo, createServer, type Server } from "node:net";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";

/** Returns the path of the first of `names` that is in `PATH` or /usr/sbin. */
export function findExecutable(...names: string[]): string | undefined {
  const directories = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"];
  return names.flatMap((name) => directories.map((directory) => join(directory, name))).find(existsSync);
}

export function getDebugBinaryPath(name: string): string {
  return join(import.meta.dirname, "../../target/debug", name);
}

/** Spawns `program`, and waits until it prints its URL on stdout. */
export async function startServerProcess(program: string, args: string[], env: NodeJS.ProcessEnv = {}) {
  const child = spawn(program, args, { env, stdio: ["ignore", "pipe", "pipe"] });
  let stderr = "";
  child.stderr.on("data", (chunk) => {
    stderr += chunk;
  });
  await once(child, "spawn");
  for await (const line of createInterface(child.stdout)) {
    const url = line.match(/https?:\/\/[\w.]+:\d+/)?.[0];
    if (url) return { child, url };
  }
  throw new Error(`${program} did not start: ${stderr}`);
}

export async function terminateProcess(child: ChildProcess, signal: NodeJS.Signals = "SIGTERM") {
  if (child.exitCode === null && child.signalCode === null) {
    child.kill(signal);
    await once(child, "exit");
  }
}

/** Binds `server` to an ephemeral port, and returns the port. */
export async function listenOnLoopback(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

export async function findFreePort(): Promise<number> {
  const server = createServer();
  const port = await listenOnLoopback(server);
  await once(server.close(), "close");
  return port;
}
