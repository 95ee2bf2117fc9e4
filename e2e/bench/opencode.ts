// opencode, the product that Midturn is compared with. It runs in a temporary home, with sharing and downloads off.

import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Locator, Page } from "@playwright/test";
import { findExecutable } from "../support/process.ts";
import { ManagedProcess } from "./process.ts";
import { Product } from "./product.ts";

const pinnedPath = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "midturn/agents/bin/opencode");
export const opencodePath = existsSync(pinnedPath) ? pinnedPath : findExecutable("opencode");

export class Opencode extends Product {
  readonly headers = {};
  readonly healthPath = "/global/health";
  readonly readySelector = "[role=textbox]";
  readonly streamCount = 50;
  readonly steerKey = "Enter";

  protected spawnProcess(): ManagedProcess {
    const options = { baseURL: `${this.model.url}/v1`, apiKey: "none" };
    const provider = { context: { npm: "@ai-sdk/openai-compatible", options, models: { scripted: {} } } };
    const configDirectory = join(this.home, ".config/opencode");
    mkdirSync(configDirectory, { recursive: true });
    const config = { share: "disabled", autoupdate: false, model: "bench/scripted", provider };
    writeFileSync(join(configDirectory, "opencode.json"), JSON.stringify(config));
    const disabledFeatures = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"];
    const disableVariables = Object.fromEntries(disabledFeatures.map((name) => [`OPENCODE_DISABLE_${name}`, "1"]));
    // opencode installs a package into `configDirectory` at startup unless npm is offline.
    const env = { HOME: this.home, PATH: "/usr/bin:/bin", npm_config_offline: "true", ...disableVariables };
    const args = ["serve", "--hostname", "127.0.0.1", "--port", String(this.port)];
    return new ManagedProcess(opencodePath ?? "opencode", args, { cwd: this.workspace, env });
  }

  /** Sets a title, so that opencode makes no model request to generate one. */
  async createSession(): Promise<string> {
    return (await this.fetchJson<{ id: string }>("/session", { title: "Benchmark" })).id;
  }

  startTurn(session: string, text: string): Promise<unknown> {
    return this.sendRequest(`/session/${session}/prompt_async`, { parts: [{ type: "text", text }] });
  }

  runTurn(session: string, text: string): Promise<unknown> {
    return this.fetchJson(`/session/${session}/message`, { parts: [{ type: "text", text }] });
  }

  getPagePath(session: string): string {
    return `/${Buffer.from(this.workspace).toString("base64url")}/session/${session}`;
  }

  /** opencode has one stream for all sessions. */
  getEventStreams(): { paths: string[]; lineFilter: string } {
    return { paths: ["/event"], lineFilter: "message.part.delta" };
  }

  getTextBox(page: Page): Locator {
    return page.locator("[role=textbox]").last();
  }
}
