// Large inputs, each compared with an input a tenth of its size.

import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { BenchmarkContext, Measurement } from "../benchmark.ts";
import type { Midturn } from "../midturn.ts";
import { buildCodeLines, buildTokensStep, buildWordsStep, END_MARKER, type Step } from "../model.ts";
import { collectSamples, getPercentile, measureDuration, measureMedian } from "../sampling.ts";
import type { Tab } from "../tab.ts";
import { measureModelLatency, startAnswer } from "./input.ts";
import { measureColdOpen } from "./loading.ts";

type Measurements = AsyncGenerator<Measurement>;

/** Types a key every 100 ms until `operation` ends. Returns the p95 from a key to its frame. */
async function measureTypingLatency(tab: Tab, operation: Promise<unknown>): Promise<number> {
  await tab.product.getTextBox(tab.page).focus();
  const before = (await tab.readInstrument("keyToFrame")).length;
  for (let done = false; !done; done = await Promise.race([operation.then(() => true), sleep(100, false)])) {
    await tab.page.keyboard.press("a");
  }
  await sleep(100);
  return getPercentile((await tab.readInstrument("keyToFrame")).slice(before), 95);
}

/** Measures one run that is displayed in a tab while the user types. */
async function* measureRun(context: BenchmarkContext<Midturn>, label: string, replies: Step[][]): Measurements {
  const { tab, session } = await context.openWarmTab();
  const marker = await context.model.registerPrompt(...replies);
  const clearTimer = setInterval(() => context.model.clearRequests(), 200);
  let wallMillis = 0;
  let typingMillis = 0;
  const { total } = await tab.measureMainThread(async () => {
    const run = measureDuration(() => context.product.runTurn(session, marker).then(() => tab.waitForText(END_MARKER)));
    [wallMillis, typingMillis] = await Promise.all([run, measureTypingLatency(tab, run)]);
  });
  clearInterval(clearTimer);
  await context.closeTabs();
  yield { label: `${label}: until shown`, unit: "ms", value: wallMillis };
  yield { label: `${label}: main thread`, unit: "ms", value: total };
  yield { label: `${label}: key to frame, p95`, unit: "ms", value: typingMillis };
  yield { label: `${label}: open it later`, unit: "ms", value: await measureColdOpen(context, session) };
}

export async function* measureCodeBlock(context: BenchmarkContext<Midturn>): Measurements {
  for (const lines of [500, 5000]) {
    yield* measureRun(context, `A code block of ${lines} lines at 5,000 tokens/s`, [
      [buildTokensStep(`\`\`\`rust\n${buildCodeLines(lines)}\`\`\`\n\n${END_MARKER}`, 5000)],
    ]);
  }
}

export async function* measureToolOutput(context: BenchmarkContext<Midturn>): Measurements {
  for (const megabytes of [1, 10]) {
    const call = { name: "shell", arguments: { command: `seq 9999999 | head -c ${megabytes}000000` } };
    yield* measureRun(context, `${megabytes} MB of tool output`, [[{ call }], [{ text: END_MARKER }]]);
  }
}

export async function* measureToolCalls(context: BenchmarkContext<Midturn>): Measurements {
  for (const count of [200, 2000]) {
    const calls = Array.from({ length: count }, (_, index) => [
      { call: { name: "shell", arguments: { command: `echo ${index}` } } },
    ]);
    yield* measureRun(context, `${count} tool calls`, [...calls, [{ text: END_MARKER }]]);
  }
}

export async function* measureLongQueue(context: BenchmarkContext<Midturn>): Measurements {
  for (const rowCount of [50, 499]) {
    const { tab, session } = await context.openWarmTab();
    await context.product.startTurn(
      session,
      await context.model.registerPrompt([{ text: END_MARKER }, buildWordsStep(5000, 50)]),
    );
    const measureQueueCommand = (index: number): Promise<number> =>
      measureDuration(() => context.product.sendCommand(session, { type: "queue", text: `Then do step ${index}` }));
    await collectSamples(rowCount - 9, measureQueueCommand);
    await sleep(1000);
    yield {
      label: `${rowCount} queued rows: queue one over HTTP`,
      unit: "ms",
      value: await measureMedian(9, measureQueueCommand),
    };
    yield {
      label: `${rowCount} queued rows: key to frame, p95`,
      unit: "ms",
      value: await measureTypingLatency(tab, sleep(3000)),
    };
    await context.closeTabs();
    yield {
      label: `${rowCount} queued rows: open the session`,
      unit: "ms",
      value: await measureColdOpen(context, session),
    };
    await context.product.restartServer();
  }
}

export async function* measureLongMessage(context: BenchmarkContext<Midturn>): Measurements {
  for (const kilobytes of [100, 1000]) {
    const log = "A line of a log that someone pasted, fifty bytes.\n".repeat(kilobytes * 20);
    const { tab } = await context.openWarmTab();
    const label = `A pasted ${kilobytes} kB message`;
    const sendMillis = await measureModelLatency(context, tab, async (marker) => {
      await tab.pasteText(log + marker);
      await sleep(2000);
      await tab.page.keyboard.press("Enter");
      return tab.readInstrument("lastInputAt");
    });
    yield { label: `${label}: Enter until the model has it`, unit: "ms", value: sendMillis };
    yield { label: `${label}: paste until drawn`, unit: "ms", value: await tab.pasteText(log) };
    yield { label: `${label}: key to frame, p95`, unit: "ms", value: await measureTypingLatency(tab, sleep(3000)) };

    const body = "<form aria-label=Composer><textarea rows=8 cols=80></textarea></form>";
    await tab.page.route("**/bare", (route) => route.fulfill({ contentType: "text/html", body }));
    await tab.page.goto(`${context.product.getUrl()}/bare`);
    await tab.pasteText(log);
    yield {
      label: `${label}: the same in a bare text area`,
      unit: "ms",
      value: await measureTypingLatency(tab, sleep(3000)),
    };
    await context.closeTabs();
  }
}

export async function* measureHistory(context: BenchmarkContext<Midturn>): Measurements {
  const { product } = context;
  for (const messageCount of [1200, 12_000]) {
    const session = await product.createLongSession(messageCount, END_MARKER);
    const prefix = `${messageCount} messages`;
    yield {
      label: `${prefix}: open the session`,
      unit: "ms",
      value: await measureColdOpen(context, session),
      target: 300,
    };
    for (const [label, path] of [
      ["export", "/export"],
      ["read the whole view", ""],
    ]) {
      const value = await measureMedian(5, () =>
        measureDuration(async () => (await product.sendRequest(`/api/sessions/${session}${path}`)).text()),
      );
      yield { label: `${prefix}: ${label}`, unit: "ms", value };
    }

    const { tab, session: otherSession } = await context.openWarmTab();
    const clickSessionLink = (session: string): Promise<void> => tab.page.locator(`a[href="/s/${session}"]`).click();
    const switchMillis = await measureMedian(5, async () => {
      await clickSessionLink(session);
      const elapsed = (await tab.waitForText(END_MARKER)) - (await tab.readInstrument("lastInputAt"));
      await clickSessionLink(otherSession);
      await tab.waitForText("Ready");
      return elapsed;
    });
    yield { label: `${prefix}: switch to the session`, unit: "ms", value: switchMillis };

    await product.restartServer();
    await tab.openSession(session, END_MARKER);
    await sleep(1500);
    const firstSendMillis = await measureModelLatency(context, tab, (text) => tab.submitText(text));
    yield { label: `${prefix}: Enter until the model has it, after a restart`, unit: "ms", value: firstSendMillis };
    const steerMillis = await measureMedian(5, () =>
      startAnswer(context, tab).then(() =>
        measureModelLatency(context, tab, (text) => tab.submitText(text, product.steerKey)),
      ),
    );
    yield { label: `${prefix}: steer until the model has it`, unit: "ms", value: steerMillis };
    await context.closeTabs();
  }
}

export async function* measureReconnect(context: BenchmarkContext<Midturn>): Measurements {
  for (const turnCount of [36, 360]) {
    const { tab, session } = await context.openWarmTab();
    await tab.page.context().setOffline(true);
    const marker = await context.model.registerPrompt([buildWordsStep(100, 100_000)]);
    await collectSamples(turnCount, () => context.product.runTurn(session, marker));
    await context.product.runTurn(session, await context.model.registerPrompt([{ text: END_MARKER }]));
    if (await tab.page.getByText(END_MARKER).count()) throw new Error("The tab was not offline");
    const value = await measureDuration(() =>
      tab.page
        .context()
        .setOffline(false)
        .then(() => tab.waitForText(END_MARKER)),
    );
    yield { label: `Back online after missing ${turnCount} turns`, unit: "ms", value };
    await context.closeTabs();
  }
}

/** The text is this project's own manual, so that it compresses as real text does. */
export async function* measureJournalSize({ product, model }: BenchmarkContext<Midturn>): Measurements {
  const pages = ["using", "agent", "runtimes", "security", "http-api", "guarantees"];
  const prose = pages.map((page) => readFileSync(`docs/${page}.md`, "utf8")).join("");
  const getJournalBytes = async (): Promise<number> => {
    await product.serverProcess?.terminateProcess();
    const bytes = statSync(join(product.dataDirectory, "midturn.db")).size;
    await product.startServer();
    return bytes;
  };
  for (const length of [400, 4000]) {
    const before = await getJournalBytes();
    const session = await product.createSession();
    const textBytes = await collectSamples(200, async (index) => {
      const answer = prose.slice((index * 997) % (prose.length - length)).slice(0, length);
      const question = `${prose.slice(index * 80, index * 80 + 80)} ${await model.registerPrompt([buildTokensStep(answer, 5000)])}`;
      await product.runTurn(session, question);
      return Buffer.byteLength(question + answer);
    });
    const value = ((await getJournalBytes()) - before) / textBytes.reduce((sum, bytes) => sum + bytes);
    yield { label: `Journal bytes for each byte of text, with ${length}-byte answers`, unit: "x", value, target: 3 };
  }
}

export async function* measureIdleCpu(context: BenchmarkContext<Midturn>): Measurements {
  const { tab } = await context.openWarmTab();
  const seconds = 30;
  const before = context.product.serverProcess?.getCpuTime() ?? Number.NaN;
  const { total } = await tab.measureMainThread(() => sleep(seconds * 1000));
  const server = (context.product.serverProcess?.getCpuTime() ?? Number.NaN) - before;
  yield { label: "An idle tab's share of a core", unit: "%", value: total / seconds / 10 };
  yield { label: "The idle server's, with that tab open", unit: "%", value: server / seconds / 10 };
}
