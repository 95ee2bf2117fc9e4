import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Locator, Page } from "@playwright/test";
import { getBinaryPath, ManagedProcess } from "./process.ts";
import { Product } from "./product.ts";

const TOKEN = randomUUID();

export class Midturn extends Product {
  readonly headers = { authorization: `Bearer ${TOKEN}` };
  readonly healthPath = "/healthz";
  readonly readySelector = "html[data-hydrated]";
  readonly streamCount = 500;
  readonly steerKey = "Control+Enter";
  readonly dataDirectory = join(this.home, "data");

  protected spawnProcess(): ManagedProcess {
    const config = join(this.home, "config.toml");
    const provider = `url = "${this.model.url}/v1"\ncontext_window = 1000000`;
    writeFileSync(config, `model = "scripted"\napprove = "all"\nmax_steps = 5000\n[providers.bench]\n${provider}`);
    const args = ["serve", "--port", String(this.port), "--data-dir", this.dataDirectory, "--config", config];
    const env = { HOME: this.home, PATH: process.env.PATH, MIDTURN_TOKEN: TOKEN };
    return new ManagedProcess(resolve(getBinaryPath("midturn")), args, { cwd: this.workspace, env });
  }

  async createSession(): Promise<string> {
    return (await this.fetchJson<{ id: string }>("/api/sessions", {})).id;
  }

  /** Returns the sequence number of the command's result. */
  async sendCommand(session: string, command: Record<string, unknown>): Promise<number> {
    return (
      await this.fetchJson<{ seq: number }>(`/api/sessions/${session}/commands`, { id: randomUUID(), ...command })
    ).seq;
  }

  startTurn(session: string, text: string): Promise<number> {
    return this.sendCommand(session, { type: "send", text });
  }

  async runTurn(session: string, text: string): Promise<void> {
    const events = await this.sendRequest(
      `/api/sessions/${session}/events?after=${await this.startTurn(session, text)}`,
    );
    let tail = "";
    for await (const chunk of events.body ?? []) {
      tail = tail.slice(-20) + Buffer.from(chunk);
      if (tail.includes('"run_ended"')) return;
    }
  }

  getPagePath(session: string): string {
    return `/s/${session}`;
  }

  getEventStreams(sessions: string[]): { paths: string[]; lineFilter: string } {
    return { paths: sessions.map((session) => `/api/sessions/${session}/events`), lineFilter: '"work"' };
  }

  getTextBox(page: Page): Locator {
    return page.locator("form[aria-label=Composer] textarea");
  }

  override async getCookies(): Promise<{ name: string; value: string; url: string }[]> {
    const response = await fetch(`${this.getUrl()}/?token=${TOKEN}`, { redirect: "manual" });
    const [name = "", value = ""] = response.headers.getSetCookie().join().split(/[=;]/);
    return [{ name, value, url: this.getUrl() }];
  }
}
