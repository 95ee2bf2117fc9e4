// `./x bench [--alone] [NAME...]` runs the named benchmarks, or all of them, and prints one table.
// opencode is measured beside Midturn if it is installed, unless `--alone` is given.

import { parseArgs } from "node:util";
import { chromium } from "@playwright/test";
import config from "../playwright.config.ts";
import { type Benchmark, BenchmarkContext, type Measurement } from "./benchmark.ts";
import { Midturn } from "./midturn.ts";
import { BenchmarkModel } from "./model.ts";
import { Opencode, opencodePath } from "./opencode.ts";
import type { Product } from "./product.ts";
import { measureQueuedRow, measureSend, measureSteer, measureStop, measureStopAndSend } from "./rows/input.ts";
import { measureColdLoad, measureLongSession, measureManySessions, measureServerStart } from "./rows/loading.ts";
import { measureSandbox } from "./rows/sandbox.ts";
import * as scale from "./rows/scale.ts";
import {
  measureBrowserBaseline,
  measureCapacity,
  measureConcurrentSessions,
  measureListenerBaseline,
  measureMarkdown,
  measureTokenDelay,
} from "./rows/streaming.ts";

/** The benchmarks that also run on opencode, by command-line name. */
const comparedBenchmarks: Record<string, Benchmark> = {
  steer: measureSteer,
  send: measureSend,
  stop: measureStop,
  queued: measureQueuedRow,
  tokenDelay: measureTokenDelay,
  markdown: measureMarkdown,
  coldLoad: measureColdLoad,
  longSession: measureLongSession,
  start: measureServerStart,
  sessionsAtOnce: measureConcurrentSessions,
};
const allBenchmarks: Record<string, Benchmark<Midturn>> = {
  ...comparedBenchmarks,
  stopAndSend: measureStopAndSend,
  browserAlone: measureBrowserBaseline,
  instrumentsAlone: measureListenerBaseline,
  manySessions: measureManySessions,
  codeBlock: scale.measureCodeBlock,
  history: scale.measureHistory,
  idle: scale.measureIdleCpu,
  journalSize: scale.measureJournalSize,
  longMessage: scale.measureLongMessage,
  longQueue: scale.measureLongQueue,
  reconnect: scale.measureReconnect,
  sandbox: measureSandbox,
  toolCalls: scale.measureToolCalls,
  toolOutput: scale.measureToolOutput,
  capacity: measureCapacity,
};

const { values, positionals } = parseArgs({ options: { alone: { type: "boolean" } }, allowPositionals: true });
const unknownName = positionals.find((name) => !(name in allBenchmarks));
if (unknownName)
  throw new Error(`There is no benchmark called ${unknownName}. Choose from: ${Object.keys(allBenchmarks).join(", ")}`);

const browser = await chromium.launch(config.use?.launchOptions);
const model = await BenchmarkModel.startProcess();

async function runBenchmark<P extends Product>(product: P, benchmark: Benchmark<P>): Promise<Measurement[]> {
  const context = new BenchmarkContext(product, browser);
  try {
    await product.startServer();
    return await Array.fromAsync(benchmark(context));
  } finally {
    await context.closeTabs();
    await product.removeServer();
    await model.clearRequests();
  }
}

function formatValue(value: number | undefined, unit: string): string {
  if (value === undefined) return "";
  if (value === Number.POSITIVE_INFINITY) return "never";
  return `${value.toLocaleString("en", { maximumFractionDigits: value < 1 ? 2 : value < 20 ? 1 : 0 })} ${unit}`;
}

console.log("| What | Midturn | Target | opencode | Ratio |\n|---|--:|--:|--:|--:|");
for (const [name, benchmark] of Object.entries(allBenchmarks)) {
  if (positionals.length > 0 && !positionals.includes(name)) continue;
  const measurements = await runBenchmark(new Midturn(model), benchmark);
  const peerBenchmark = opencodePath && !values.alone ? comparedBenchmarks[name] : undefined;
  const peerMeasurements = peerBenchmark ? await runBenchmark(new Opencode(model), peerBenchmark) : [];
  for (const [index, { label, unit, value, target }] of measurements.entries()) {
    const peerValue = peerMeasurements[index]?.value;
    const ratio = peerValue && Number.isFinite(peerValue / value) ? formatValue(peerValue / value, "x") : "";
    const missNote = target !== undefined && !(value <= target) ? " (missed)" : "";
    console.log(
      `| ${label} | ${formatValue(value, unit)} | ${formatValue(target, unit)}${missNote} | ${formatValue(peerValue, unit)} | ${ratio} |`,
    );
  }
}
await browser.close();
process.exit();
