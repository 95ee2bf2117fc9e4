import { expect } from "@playwright/test";
import { getDebugBinaryPath, startServerProcess, terminateProcess } from "./process.ts";

export type Step =
  | { text: string }
  | { thinking: string }
  | { gate: string }
  | { call: { name: string; arguments: Record<string, unknown> } }
  | { pace: { per_second: number; chunks: string[] } }
  | { status: { code: number; body: string } }
  | "hang";

export interface ModelRequest {
  body: { model: string };
  messages: { role: string; text: string }[];
}

export const callShell = (command: string): Step => ({ call: { name: "shell", arguments: { command } } });
export const callReadFile = (path: string): Step => ({ call: { name: "read_file", arguments: { path } } });

/** A client for the control API of the scripted model server. */
export class ScriptedModel {
  readonly url: string;

  constructor(url: string) {
    this.url = url;
  }

  /** Registers `replies`, one per request, for the requests whose last user message contains `marker`. */
  async addScript(marker: string, ...replies: Step[][]) {
    await this.sendControlRequest("POST", "scripts", { marker, replies });
  }

  /** Like `addScript`, but skips requests that declare no tools, such as an agent's request for a title. */
  async addAgentScript(marker: string, ...replies: Step[][]) {
    await this.sendControlRequest("POST", "scripts", { marker, replies, needs_tools: true });
  }

  async setRules(rules: Record<string, unknown>) {
    await this.sendControlRequest("PUT", "rules", rules);
  }

  async openGate(gate: string) {
    await this.sendControlRequest("POST", `gates/${gate}`);
  }

  async waitForGate(gate: string) {
    await this.sendControlRequest("GET", `gates/${gate}`);
  }

  /** Returns all recorded requests, once there are at least `count`. */
  async waitForRequests(count = 0): Promise<ModelRequest[]> {
    return (await this.sendControlRequest("GET", `requests?count=${count}`)).json();
  }

  async clearRequests() {
    await this.sendControlRequest("DELETE", "requests");
  }

  /** Returns the text of each user message in the last request. */
  async getUserTexts(): Promise<string[]> {
    const messages = (await this.waitForRequests()).at(-1)?.messages ?? [];
    return messages.filter(({ role }) => role === "user").map(({ text }) => text);
  }

  protected async sendControlRequest(method: string, path: string, body?: unknown) {
    const headers = { "content-type": "application/json" };
    const response = await fetch(`${this.url}/control/${path}`, { method, headers, body: JSON.stringify(body) });
    expect(response.ok, `${method} ${path}`).toBe(true);
    return response;
  }
}

/** Starts the `scripted-model` binary. Disposing of the returned client terminates the process. */
export async function startScriptedModel(): Promise<ScriptedModel & AsyncDisposable> {
  const program = process.env.SCRIPTED_MODEL_BIN ?? getDebugBinaryPath("scripted-model");
  const { child, url } = await startServerProcess(program, []);
  return Object.assign(new ScriptedModel(url), { [Symbol.asyncDispose]: () => terminateProcess(child) });
}
