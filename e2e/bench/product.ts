// The interface between a benchmark and the product that it measures.

import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Locator, Page } from "@playwright/test";
import { findFreePort } from "../support/process.ts";
import type { BenchmarkModel } from "./model.ts";
import type { ManagedProcess } from "./process.ts";
import { collectSamples, measureDuration, waitUntil } from "./sampling.ts";

export abstract class Product {
  readonly home = realpathSync(mkdtempSync(join(tmpdir(), "bench-")));
  readonly workspace = join(this.home, "workspace");
  readonly model: BenchmarkModel;
  port = 0;
  serverProcess?: ManagedProcess;

  /** The headers of every API request. */
  abstract readonly headers: Record<string, string>;
  abstract readonly healthPath: string;
  /** A selector that matches once the page is interactive. */
  abstract readonly readySelector: string;
  /** The number of sessions that the concurrency benchmark streams. */
  abstract readonly streamCount: number;

  constructor(model: BenchmarkModel) {
    this.model = model;
    mkdirSync(this.workspace);
  }

  protected abstract spawnProcess(): ManagedProcess;
  abstract createSession(): Promise<string>;
  abstract startTurn(session: string, text: string): Promise<unknown>;
  /** Starts a turn, and waits for its end. */
  abstract runTurn(session: string, text: string): Promise<unknown>;
  abstract getPagePath(session: string): string;
  /** The event streams that carry these sessions' tokens, and a substring of each line that has a token. */
  abstract getEventStreams(sessions: string[]): { paths: string[]; lineFilter: string };
  abstract getTextBox(page: Page): Locator;
  /** The key that sends text into a running turn. */
  abstract readonly steerKey: string;

  getUrl(): string {
    return `http://127.0.0.1:${this.port}`;
  }

  /** Returns the milliseconds until the health check passes. */
  async startServer(): Promise<number> {
    this.port ||= await findFreePort();
    const isHealthy = (): Promise<boolean> =>
      fetch(this.getUrl() + this.healthPath, { signal: AbortSignal.timeout(250) }).then(
        (response) => response.ok,
        () => false,
      );
    return measureDuration(() => {
      this.serverProcess = this.spawnProcess();
      return waitUntil(isHealthy, 1);
    });
  }

  async restartServer(): Promise<number> {
    await this.serverProcess?.terminateProcess();
    return this.startServer();
  }

  async removeServer(): Promise<void> {
    await this.serverProcess?.terminateProcess();
    rmSync(this.home, { recursive: true, force: true });
  }

  getMemoryMib(): number {
    return this.serverProcess?.getMemoryMib() ?? Number.NaN;
  }

  async getCookies(): Promise<{ name: string; value: string; url: string }[]> {
    return [];
  }

  /** Creates a session of short turns, each answer with one code block. The last answer ends with `finalText`. */
  async createLongSession(messageCount: number, finalText: string): Promise<string> {
    const answer = 'Call it like this:\n\n```rust\nlet total = sum(&rows, "net");\n```\n\nThat adds the rows up.';
    const session = await this.createSession();
    const marker = await this.model.registerPrompt([{ text: answer }]);
    await collectSamples(messageCount / 2 - 1, async (index) => {
      await this.runTurn(session, `How do I add up rows, take ${index}? ${marker}`);
      await this.model.clearRequests();
    });
    await this.runTurn(session, await this.model.registerPrompt([{ text: `${answer} ${finalText}` }]));
    return session;
  }

  async sendRequest(path: string, body?: unknown): Promise<Response> {
    const method = body ? "POST" : "GET";
    const headers = { ...this.headers, "content-type": "application/json" };
    const response = await fetch(this.getUrl() + path, { method, headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
    return response;
  }

  async fetchJson<T>(path: string, body?: unknown): Promise<T> {
    return (await this.sendRequest(path, body)).json();
  }
}
