// Token streaming to one page, and to many listeners.

import { setTimeout as sleep } from "node:timers/promises";
import type { BenchmarkContext, Measurement } from "../benchmark.ts";
import type { Midturn } from "../midturn.ts";
import { buildLongAnswer, buildParagraphsStep, buildTokensStep, buildWordsStep, END_MARKER } from "../model.ts";
import { getBinaryPath, ManagedProcess } from "../process.ts";
import { collectSamples, getPercentile } from "../sampling.ts";

const TOKENS_PER_SESSION = 750;

export async function* measureTokenDelay(context: BenchmarkContext): AsyncGenerator<Measurement> {
  for (const [rate, seconds, target] of [
    [50, 10, 20],
    [1000, 3, undefined],
    [1000, 20, 60],
  ] as const) {
    const { tab } = await context.openWarmTab();
    const count = rate * seconds;
    const marker = await context.model.registerPrompt([buildParagraphsStep(count, rate)]);
    await tab.page.evaluate(() => instruments.observeWords());
    await tab.submitText(marker);
    await tab.page.waitForFunction((count) => instruments.wordTimes.length >= count, count, { polling: 500 });
    const writeTimes = await context.model.getChunkTimes(marker);
    const domTimes = await tab.readInstrument("wordTimes");
    const delays = domTimes.map((domTime, index) => domTime - (writeTimes[index] ?? Number.NaN));
    const label = `Token to DOM at ${rate} tokens/s for ${seconds} s, p99`;
    yield { label, unit: "ms", value: getPercentile(delays, 99), target };
    await context.closeTabs();
  }
}

/** The target is the time that the same answer takes as plain text, in the same browser on the same machine. */
export async function* measureMarkdown(context: BenchmarkContext): AsyncGenerator<Measurement> {
  const { tab } = await context.openWarmTab();
  const marker = await context.model.registerPrompt([buildTokensStep(buildLongAnswer(), 1000)]);
  const { total, longest } = await tab.measureMainThread(async () => {
    await tab.submitText(marker);
    // `waitForText` costs main-thread time, so it starts only near the end of the 20 s answer.
    await sleep(19_500);
    await tab.waitForText(END_MARKER);
    await sleep(500);
  });
  await context.closeTabs();
  const memory = context.product.getMemoryMib();
  const target = await measurePlainText(context);
  yield { label: "Main thread busy for a 20,000-token Markdown answer", unit: "ms", value: total, target };
  yield { label: "Its longest task, or 0 if none took over 50 ms", unit: "ms", value: longest, target: 50 };
  yield { label: "Server memory after that answer", unit: "MiB", value: memory, target: 40 };
}

/** Returns the main-thread milliseconds for appending the long answer to an empty page, as text, 50 times a second. */
async function measurePlainText(context: BenchmarkContext): Promise<number> {
  const tab = await context.openBlankTab();
  await tab.page.goto("data:text/html,");
  const appendChunks = async (chunks: string[]): Promise<void> => {
    for (const chunk of chunks) {
      document.body.appendChild(document.createElement("p")).append(chunk);
      scrollTo(0, 1e9);
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
  };
  const { total } = await tab.measureMainThread(() =>
    tab.page.evaluate(appendChunks, buildLongAnswer().match(/.{1,80}/gs) ?? []),
  );
  return total;
}

export async function* measureBrowserBaseline(context: BenchmarkContext): AsyncGenerator<Measurement> {
  const value = await measurePlainText(context);
  yield { label: "Main thread busy for that answer as plain text, in an empty page", unit: "ms", value };
}

/** Returns the p99 delay, which is infinite if a token is missing. */
async function measureListenerDelay(
  port: number,
  requests: string[],
  lineFilter: string,
  total: number,
  startStreams: () => Promise<unknown>,
): Promise<number> {
  const input = JSON.stringify({
    port,
    requests,
    line_filter: lineFilter,
    tokens_per_stream: total / requests.length,
    timeout_seconds: 120,
  });
  const listener = new ManagedProcess(getBinaryPath("listener"), [], { input });
  await listener.readLine();
  await startStreams();
  const result: { tokens: number; p99: number } = JSON.parse(await listener.readLine());
  return result.tokens === total ? result.p99 : Number.POSITIVE_INFINITY;
}

async function streamSessions(
  { product, model }: BenchmarkContext,
  count: number,
): Promise<{ p99: number; memory: number }> {
  const sessions = await collectSamples(count, () => product.createSession());
  const marker = await model.registerPrompt([buildWordsStep(TOKENS_PER_SESSION, 50)]);
  const { paths, lineFilter } = product.getEventStreams(sessions);
  const headers = Object.entries({ host: "127.0.0.1", ...product.headers }).map((header) => `${header.join(": ")}\r\n`);
  const requests = paths.map((path) => `GET ${path} HTTP/1.1\r\n${headers.join("")}\r\n`);
  let memory = 0;
  const memoryTimer = setInterval(() => (memory = Math.max(memory, product.getMemoryMib())), 2000);
  const startStreams = (): Promise<unknown> =>
    Promise.all(sessions.map((session) => product.startTurn(session, marker)));
  const p99 = await measureListenerDelay(
    product.port,
    requests,
    lineFilter,
    count * TOKENS_PER_SESSION,
    startStreams,
  ).finally(() => clearInterval(memoryTimer));
  return { p99, memory: Math.max(memory, product.getMemoryMib()) };
}

export async function* measureConcurrentSessions(context: BenchmarkContext): AsyncGenerator<Measurement> {
  const { p99, memory } = await streamSessions(context, context.product.streamCount);
  yield { label: "500 sessions at 50 tokens/s (opencode: 50 sessions), p99", unit: "ms", value: p99, target: 50 };
  yield { label: "Server memory meanwhile", unit: "MiB", value: memory, target: 200 };
}

/** The same load with no product between the model and the listener. */
export async function* measureListenerBaseline({ model }: BenchmarkContext<Midturn>): AsyncGenerator<Measurement> {
  const messages = [{ role: "user", content: await model.registerPrompt([buildWordsStep(TOKENS_PER_SESSION, 50)]) }];
  const tools = [{ type: "function", function: { name: "none" } }];
  const body = JSON.stringify({ model: "scripted", stream: true, messages, tools });
  const headers = `host: 127.0.0.1\r\ncontent-type: application/json\r\ncontent-length: ${body.length}`;
  const requests = Array(500).fill(`POST /v1/chat/completions HTTP/1.1\r\n${headers}\r\n\r\n${body}`);
  const value = await measureListenerDelay(
    Number(new URL(model.url).port),
    requests,
    "content",
    500 * TOKENS_PER_SESSION,
    async () => {},
  );
  yield { label: "500 streams from the model straight to the listener, p99", unit: "ms", value };
}

export async function* measureCapacity(context: BenchmarkContext<Midturn>): AsyncGenerator<Measurement> {
  for (let count = 500, p99 = 0; p99 < 50; count += 100) {
    await context.product.restartServer();
    const measured = await streamSessions(context, count);
    p99 = measured.p99;
    yield { label: `${count} sessions at 50 tokens/s, p99`, unit: "ms", value: p99 };
    yield { label: `Server memory for ${count}`, unit: "MiB", value: measured.memory };
    const share = (context.product.serverProcess?.getCpuTime() ?? Number.NaN) / (TOKENS_PER_SESSION / 50) / 10;
    yield { label: `The server's share of a core for ${count}`, unit: "%", value: share };
  }
}
