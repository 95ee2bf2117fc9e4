// Sampling, timing and percentiles.

import { setTimeout as sleep } from "node:timers/promises";

export function getPercentile(values: number[], percent: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor((sorted.length * percent) / 100))] ?? Number.NaN;
}

/** Calls `takeSample` sequentially, `count` times. */
export async function collectSamples<T>(count: number, takeSample: (index: number) => Promise<T>): Promise<T[]> {
  const samples: T[] = [];
  while (samples.length < count) samples.push(await takeSample(samples.length));
  return samples;
}

export async function measureMedian(count: number, takeSample: (index: number) => Promise<number>): Promise<number> {
  return getPercentile(await collectSamples(count, takeSample), 50);
}

/** Returns the duration of `operation` in milliseconds. */
export async function measureDuration(operation: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await operation();
  return performance.now() - startedAt;
}

export async function waitUntil(predicate: () => Promise<boolean>, intervalMillis = 20): Promise<void> {
  while (!(await predicate())) await sleep(intervalMillis);
}
