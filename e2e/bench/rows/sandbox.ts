// The time that the sandbox adds to a command.

import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { callShell } from "../../support/model.ts";
import type { BenchmarkContext, Measurement } from "../benchmark.ts";
import type { Midturn } from "../midturn.ts";
import { collectSamples, getPercentile, measureDuration, measureMedian } from "../sampling.ts";

const SAMPLE_COUNT = 7;
const CALLS_PER_TURN = 10;
const BUBBLEWRAP_ARGUMENTS = "--unshare-all --unshare-user --ro-bind / / --dev /dev --proc /proc true".split(" ");

/** Returns the mean duration of a call of `true`, in one turn of a new session in `mode`. */
async function measureCall({ product, model }: BenchmarkContext<Midturn>, mode: string): Promise<number> {
  const session = await product.createSession();
  await product.sendCommand(session, { type: "set_mode", mode });
  const marker = randomUUID();
  await model.addScript(marker, ...Array.from({ length: CALLS_PER_TURN }, () => [callShell("true")]));
  return (await measureDuration(() => product.runTurn(session, marker))) / CALLS_PER_TURN;
}

async function measureAddedTime(context: BenchmarkContext<Midturn>): Promise<number> {
  return measureMedian(
    SAMPLE_COUNT,
    async () => (await measureCall(context, "auto")) - (await measureCall(context, "full")),
  );
}

export async function* measureSandbox(context: BenchmarkContext<Midturn>): AsyncGenerator<Measurement> {
  const { workspace } = context.product;
  execFileSync("git", ["init", "--quiet", workspace]);
  yield {
    label: "Time that the sandbox adds to `true`",
    unit: "ms",
    value: await measureAddedTime(context),
    target: 30,
  };

  for (let directoryIndex = 0; directoryIndex < 2500; directoryIndex++) {
    const directory = join(workspace, `package${directoryIndex % 50}`, `module${directoryIndex}`);
    mkdirSync(directory, { recursive: true });
    for (let fileIndex = 0; fileIndex < 20; fileIndex++) writeFileSync(join(directory, `file${fileIndex}.rs`), "");
  }
  // The listing of a directory that changed in the last two seconds is not cached.
  await sleep(3000);
  yield { label: "The same in a workspace of 50,000 files", unit: "ms", value: await measureAddedTime(context) };

  if (process.platform !== "linux") return;
  const durations = await collectSamples(SAMPLE_COUNT * CALLS_PER_TURN, () =>
    measureDuration(async () => execFileSync("bwrap", BUBBLEWRAP_ARGUMENTS)),
  );
  yield { label: "`true` in bubblewrap alone", unit: "ms", value: getPercentile(durations, 50) };
}
