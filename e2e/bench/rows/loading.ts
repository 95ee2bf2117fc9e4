// Server startup and page load times.

import { setTimeout as sleep } from "node:timers/promises";
import type { BenchmarkContext, Measurement } from "../benchmark.ts";
import type { Midturn } from "../midturn.ts";
import { END_MARKER } from "../model.ts";
import { collectSamples, measureDuration, measureMedian } from "../sampling.ts";
import type { Tab } from "../tab.ts";

/** The median time to open the session in a new browser context. */
export function measureColdOpen(
  context: BenchmarkContext,
  session: string,
  prepareTab?: (tab: Tab) => Promise<unknown>,
): Promise<number> {
  return measureMedian(5, async () => {
    const tab = await context.openBlankTab();
    await prepareTab?.(tab);
    return tab.openSession(session, END_MARKER).finally(() => context.closeTabs());
  });
}

export async function* measureColdLoad(context: BenchmarkContext): AsyncGenerator<Measurement> {
  const session = await context.createShortSession();
  const tab = await context.openBlankTab();
  let bytes = 0;
  tab.devtools.on("Network.loadingFinished", ({ encodedDataLength }) => (bytes += encodedDataLength));
  await tab.devtools.send("Network.enable");
  await tab.openSession(session, END_MARKER);
  await sleep(2000);
  yield { label: "Cold load, bytes on the wire", unit: "kB", value: bytes / 1000, target: 500 };
  await context.closeTabs();

  const value = await measureColdOpen(context, session, async ({ devtools, page }) => {
    const throughput = 9_000_000 / 8;
    await page.setViewportSize({ width: 390, height: 844 });
    await devtools.send("Emulation.setCPUThrottlingRate", { rate: 4 });
    await devtools.send("Network.enable");
    const conditions = { offline: false, latency: 60, downloadThroughput: throughput, uploadThroughput: throughput };
    await devtools.send("Network.emulateNetworkConditions", conditions);
  });
  yield { label: "Hydrated on a slow phone", unit: "ms", value, target: 1500 };
}

export async function* measureLongSession(context: BenchmarkContext): AsyncGenerator<Measurement> {
  const value = await measureColdOpen(context, await context.product.createLongSession(1200, END_MARKER));
  yield { label: "Open a session of 1,200 messages", unit: "ms", value, target: 300 };
}

export async function* measureServerStart({ product }: BenchmarkContext): AsyncGenerator<Measurement> {
  yield {
    label: "Server start until healthy",
    unit: "ms",
    value: await measureMedian(5, () => product.restartServer()),
    target: 100,
  };
  await sleep(3000);
  yield { label: "Server memory, idle", unit: "MiB", value: product.getMemoryMib(), target: 20 };
}

export async function* measureManySessions({ product, model }: BenchmarkContext<Midturn>): AsyncGenerator<Measurement> {
  let storedCount = 0;
  for (const count of [1000, 10_000]) {
    await collectSamples((count - storedCount) / 10, async () => {
      const questions = Array.from({ length: 10 }, () => `Question about topic${storedCount++}`);
      await Promise.all(questions.map(async (text) => product.runTurn(await product.createSession(), text)));
      await model.clearRequests();
    });
    const startMillis = await measureMedian(5, () => product.restartServer());
    yield { label: `Server start with ${count} sessions stored`, unit: "ms", value: startMillis, target: 100 };
    for (const [kind, query] of [
      ["rare", "topic777"],
      ["common", "noted"],
    ]) {
      const value = await measureMedian(5, () => measureDuration(() => product.fetchJson(`/api/search?q=${query}`)));
      yield { label: `Search for a ${kind} word in ${count} sessions`, unit: "ms", value };
    }
  }
}
