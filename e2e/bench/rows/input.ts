// The latency from a key press or a click to its effect.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { BenchmarkContext, Measurement } from "../benchmark.ts";
import type { Midturn } from "../midturn.ts";
import { buildWordsStep } from "../model.ts";
import { collectSamples, getPercentile, measureMedian } from "../sampling.ts";
import type { Tab } from "../tab.ts";

const SAMPLE_COUNT = 7;

/** Starts a 20 s answer, and returns its marker once it is streaming. */
export async function startAnswer({ model }: BenchmarkContext, tab: Tab): Promise<string> {
  const firstWord = `Begin${Date.now()}`;
  const marker = await model.registerPrompt([{ text: `${firstWord}\n\n` }, buildWordsStep(1000, 50)]);
  await tab.submitText(marker);
  await tab.waitForText(firstWord);
  return marker;
}

/** Measures from submitting a message until the model receives it. Returns once the reply is shown. */
export async function measureModelLatency(
  { model }: BenchmarkContext,
  tab: Tab,
  submitPrompt: (text: string) => Promise<number>,
): Promise<number> {
  const reply = `Reply${Date.now()}`;
  const marker = await model.registerPrompt([{ text: reply }]);
  const [submittedAt, arrivedAt] = await Promise.all([submitPrompt(marker), model.waitForArrival(marker)]);
  await tab.waitForText(reply);
  await sleep(500);
  await model.clearRequests();
  return arrivedAt - submittedAt;
}

export async function* measureSteer(context: BenchmarkContext): AsyncGenerator<Measurement> {
  const { tab } = await context.openWarmTab();
  const value = await measureMedian(5, async () => {
    await startAnswer(context, tab);
    await sleep(4700);
    return measureModelLatency(context, tab, (text) => tab.submitText(text, context.product.steerKey));
  });
  yield { label: "Steer, 5 s into a 20 s answer, until the model has it", unit: "ms", value, target: 10 };
}

export async function* measureSend(context: BenchmarkContext): AsyncGenerator<Measurement> {
  const { tab } = await context.openWarmTab();
  const value = await measureMedian(SAMPLE_COUNT, () =>
    measureModelLatency(context, tab, (text) => tab.submitText(text)),
  );
  yield { label: "Enter until the model has the request", unit: "ms", value, target: 10 };
}

export async function* measureStopAndSend(context: BenchmarkContext<Midturn>): AsyncGenerator<Measurement> {
  const { tab } = await context.openWarmTab();
  const value = await measureMedian(SAMPLE_COUNT, async () => {
    await startAnswer(context, tab);
    return measureModelLatency(context, tab, (text) =>
      tab.submitText(text).then(() => tab.clickButton("Stop and send")),
    );
  });
  yield { label: "Stop and send until the model has the request", unit: "ms", value, target: 10 };
}

export async function* measureStop(context: BenchmarkContext): AsyncGenerator<Measurement> {
  const { tab } = await context.openWarmTab();
  const value = await measureMedian(SAMPLE_COUNT, async () => {
    const marker = await startAnswer(context, tab);
    const clickedAt = await tab.clickButton("Stop");
    const closedAt = await context.model.waitForDisconnect(marker);
    await sleep(500);
    return closedAt - clickedAt;
  });
  yield { label: "Stop until the model's connection closes", unit: "ms", value, target: 9 };
}

export async function* measureQueuedRow(context: BenchmarkContext): AsyncGenerator<Measurement> {
  const { tab } = await context.openWarmTab();
  await startAnswer(context, tab);
  // Suspending the server simulates an unbounded network delay.
  context.product.serverProcess?.child.kill("SIGSTOP");
  const samples = await collectSamples(SAMPLE_COUNT, async () => {
    const text = randomUUID();
    const painted = tab.page.evaluate(countFramesUntilListed, text);
    const pressedAt = await tab.submitText(text);
    const { frames, paintedAt } = await painted;
    return { frames, millis: paintedAt - pressedAt };
  }).finally(() => context.product.serverProcess?.child.kill("SIGCONT"));
  const label = "Enter until the queued row is painted, with the server frozen";
  const millis = samples.map(({ millis }) => millis);
  const frames = samples.map(({ frames }) => frames);
  yield { label, unit: "ms", value: getPercentile(millis, 50) };
  yield { label: "The same in frames, at worst", unit: "frames", value: Math.max(...frames), target: 1 };
}

/** Runs in the page. Counts the frames from the next Enter to the first that has the text outside the text box. */
async function countFramesUntilListed(text: string): Promise<{ frames: number; paintedAt: number }> {
  const xpath = `//*[text()="${text}"][not(ancestor-or-self::*[@role="textbox"])]`;
  await new Promise((resolve) => addEventListener("keydown", resolve, { capture: true, once: true }));
  for (let frames = 1; frames <= 120; frames++) {
    await new Promise(requestAnimationFrame);
    if (document.evaluate(xpath, document).iterateNext()) {
      await new Promise((resolve) => setTimeout(resolve));
      return { frames, paintedAt: performance.timeOrigin + performance.now() };
    }
  }
  return { frames: Number.POSITIVE_INFINITY, paintedAt: Number.POSITIVE_INFINITY };
}
