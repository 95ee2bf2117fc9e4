import type { ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { getDebugBinaryPath, startServerProcess, terminateProcess } from "./process.ts";

export const TOKEN = "a-token-that-is-only-for-these-tests";

export interface MessageOverview {
  text: string;
  attachments?: { name: string }[];
}

export interface SessionOverview {
  run: { id: string } | null;
  approval: { id: string } | null;
  queue: ({ id: string } & MessageOverview)[];
  returned: MessageOverview[];
  timeline: ({ kind: string } & Partial<MessageOverview>)[];
}

/** Returns the configuration lines that make the scripted model at `modelUrl` the default provider. */
export function buildProviderConfig(modelUrl: string): string {
  return `model = "scripted"\n[providers.test]\nurl = "${modelUrl}/v1"\nmodels = ["scripted", "other"]`;
}

/** The `midturn` binary, with its home, configuration, data and workspace in `directory`. */
export class Server {
  readonly directory: string;
  readonly workspace: string;
  readonly dataDirectory: string;
  private child?: ChildProcess;
  port = 0;
  url = "";
  /** Overrides the default variables of the process. */
  environment: NodeJS.ProcessEnv = {};

  constructor(directory: string, config: string) {
    this.directory = directory;
    this.workspace = join(directory, "webshop");
    this.dataDirectory = join(directory, "data");
    mkdirSync(this.workspace);
    mkdirSync(join(directory, "config"));
    writeFileSync(join(directory, "config/config.toml"), config);
    writeFileSync(join(this.workspace, "notes.txt"), "The port is 8080.\n");
  }

  /** The first call binds an ephemeral port. Later calls reuse that port. */
  async startProcess(...flags: string[]) {
    const pathFlags = ["--data-dir", this.dataDirectory, "--config", join(this.directory, "config/config.toml")];
    const args = ["serve", "--port", `${this.port}`, "--workspace", this.workspace, ...pathFlags, ...flags];
    const env = { PATH: "/usr/bin:/bin", HOME: this.directory, MIDTURN_TOKEN: TOKEN, ...this.environment };
    const program = process.env.MIDTURN_BIN ?? getDebugBinaryPath("midturn");
    const { child, url } = await startServerProcess(program, args, env);
    this.child = child;
    this.port ||= Number(new URL(url).port);
    this.url = `http://127.0.0.1:${this.port}`;
  }

  async stopProcess(signal?: NodeJS.Signals) {
    if (this.child) await terminateProcess(this.child, signal);
  }

  [Symbol.asyncDispose]() {
    return this.stopProcess();
  }

  async callApi<T>(method: string, path: string, body?: unknown): Promise<T> {
    return JSON.parse((await this.fetchText(method, `/api/${path}`, body)) || "null");
  }

  async fetchText(method: string, path: string, body?: unknown): Promise<string> {
    // Keep-alive is off, because tests kill the server.
    const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json", connection: "close" };
    const response = await fetch(`${this.url}${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    expect(response.ok, `${method} ${path}: ${text}`).toBe(true);
    return text;
  }

  async createSession(title?: string): Promise<string> {
    const { id } = await this.callApi<{ id: string }>("POST", "sessions", {});
    if (title) await this.callApi("PATCH", `sessions/${id}`, { title });
    return id;
  }

  /** Sends `command` through the HTTP API, bypassing the browser. */
  async sendCommand(session: string, command: Record<string, unknown>) {
    await this.callApi("POST", `sessions/${session}/commands`, { id: randomUUID(), ...command });
  }

  getOverview(session: string): Promise<SessionOverview> {
    return this.callApi("GET", `sessions/${session}`);
  }

  async waitUntilIdle(session: string) {
    await expect.poll(async () => (await this.getOverview(session)).run).toBeNull();
  }
}
