// The benchmarks' client for the scripted model, and the replies that they register.

import { randomUUID } from "node:crypto";
import { ScriptedModel } from "../support/model.ts";
import { getBinaryPath, ManagedProcess } from "./process.ts";

export type Step = "hang" | Record<string, unknown>;

export class BenchmarkModel extends ScriptedModel {
  static async startProcess(): Promise<BenchmarkModel> {
    return new BenchmarkModel(await new ManagedProcess(getBinaryPath("scripted-model"), []).readLine());
  }

  /** Registers `replies` for a new marker, and returns the marker. The last reply repeats. */
  async registerPrompt(...replies: Step[][]): Promise<string> {
    const marker = randomUUID();
    await this.sendControlRequest("POST", "scripts", { marker, replies, repeat: true, needs_tools: true });
    return marker;
  }

  /** Returns the arrival time of the first request that contains `text`, in milliseconds since the Unix epoch. */
  async waitForArrival(text: string): Promise<number> {
    return (await this.#waitForRequest(`marker=${text}`)).arrived / 1000;
  }

  /** Returns the time at which the client closed the request that contains `text`. */
  async waitForDisconnect(text: string): Promise<number> {
    return (await this.#waitForRequest(`marker=${text}&hung_up=true`)).hung_up / 1000;
  }

  /** Returns the write time of each paced chunk in the reply to `text`. The reply must have finished. */
  async getChunkTimes(text: string): Promise<number[]> {
    return (await this.#waitForRequest(`marker=${text}`)).paced.map((micros) => micros / 1000);
  }

  async #waitForRequest(query: string): Promise<{ arrived: number; hung_up: number; paced: number[] }> {
    return (await (await this.sendControlRequest("GET", `requests?count=1&${query}`)).json())[0];
  }
}

/** Numbered words, each with the timestamp of its write. */
export function buildWordsStep(count: number, perSecond: number): Step {
  return { pace: { per_second: perSecond, count, stamped: true } };
}

/** Numbered words, in paragraphs of 80. */
export function buildParagraphsStep(count: number, perSecond: number): Step {
  const chunks = Array.from({ length: count }, (_, index) => `w${index}${index % 80 === 79 ? "\n\n" : " "}`);
  return { pace: { per_second: perSecond, chunks } };
}

/** Streams `text` in chunks of four characters. */
export function buildTokensStep(text: string, perSecond: number): Step {
  return { pace: { per_second: perSecond, chunks: text.match(/.{1,4}/gs) } };
}

export const END_MARKER = "Finis";

export function buildCodeLines(lineCount: number): string {
  return Array.from(
    { length: lineCount },
    (_, index) => `    let total_${index} = sum(&rows[${index}], "net"); // ${index}\n`,
  ).join("");
}

/** 80,000 characters of Markdown, with 87 each of code blocks, lists and tables. */
export function buildLongAnswer(): string {
  const buildSection = (index: number): string => {
    const markup =
      `## Step ${index}\n\n\`\`\`rust\nfn step_${index}() {\n${buildCodeLines(7)}}\n\`\`\`\n\n` +
      "- **First**, read the `rows`\n- Then add them *up*\n- Last, see [the notes](https://example.org)\n\n" +
      "| Name | Count | Share |\n|---|---|---|\n| net | 12 | 40% |\n| gross | 18 | 60% |\n\n";
    return `${markup.padEnd(918, "Each step keeps the total, and checks it against the last. ")}\n\n`;
  };
  const sections = Array.from({ length: 87 }, (_, index) => buildSection(index)).join("");
  return `${sections.slice(0, 80_000 - END_MARKER.length - 2)}\n\n${END_MARKER}`;
}
