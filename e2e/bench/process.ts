// Child processes, and their memory and CPU usage.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { terminateProcess } from "../support/process.ts";

const runningChildren = new Set<ChildProcess>();
process.on("exit", () => {
  for (const child of runningChildren) child.kill("SIGKILL");
});

export function getBinaryPath(name: string): string {
  return join(process.env.BINARIES ?? "target/release", name);
}

export class ManagedProcess {
  readonly child: ChildProcess;
  readonly #lines: AsyncIterator<string>;

  constructor(path: string, args: string[], options: { cwd?: string; env?: NodeJS.ProcessEnv; input?: string } = {}) {
    const child = spawn(path, args, { ...options, stdio: ["pipe", "pipe", "inherit"] });
    child.stdin.end(options.input);
    runningChildren.add(child.on("exit", () => runningChildren.delete(child)));
    this.child = child;
    this.#lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  }

  async readLine(): Promise<string> {
    const { value, done } = await this.#lines.next();
    if (done) throw new Error(`${this.child.spawnfile} closed stdout`);
    return value;
  }

  /** Resident memory, in MiB. */
  getMemoryMib(): number {
    return Number(execFileSync("ps", ["-o", "rss=", "-p", String(this.child.pid)], { encoding: "utf8" })) / 1024;
  }

  /** Returns CPU time in milliseconds, or NaN without `/proc`. Linux's `ps` reports only whole seconds. */
  getCpuTime(): number {
    const path = `/proc/${this.child.pid}/stat`;
    const [user, system] = existsSync(path) ? readFileSync(path, "utf8").split(" ").slice(13) : [];
    return (Number(user) + Number(system)) * 10;
  }

  terminateProcess(): Promise<void> {
    return terminateProcess(this.child);
  }
}
