// Seeded random walks through the real page. WALK_SEEDS selects the seeds: "17" or "1-200".

import { test as base } from "@playwright/test";
import { checkWalk } from "./checks.ts";
import { type Environment, useEnvironment } from "./environment.ts";
import { Walk } from "./walk.ts";

const DEFAULT_SEEDS = "1-4";
const STEP_COUNT = 50;

const test = base.extend<object, { environment: Environment }>({
  environment: [({ browser }, use) => useEnvironment(browser, use), { scope: "worker" }],
});

function parseSeedRange(text: string): number[] {
  const [, first, last = first] = text.match(/^(\d+)(?:-(\d+))?$/) ?? [];
  const length = Number(last) - Number(first) + 1;
  if (!(length > 0)) throw new Error(`WALK_SEEDS must be a seed or an ascending range such as 1-200, not "${text}"`);
  return Array.from({ length }, (_, index) => Number(first) + index);
}

for (const seed of parseSeedRange(process.env.WALK_SEEDS ?? DEFAULT_SEEDS)) {
  test(`walk ${seed} loses no text, and leaves the pages, the API and the model in agreement`, async ({
    environment,
  }) => {
    const walk = new Walk(environment, seed);
    try {
      await walk.createSessions();
      for (let index = 0; index < STEP_COUNT; index++) await walk.takeStep();
      await checkWalk(walk);
    } catch (error) {
      console.log(`WALK_SEEDS=${seed} failed after these steps:\n${walk.log.join("\n")}`);
      throw error;
    }
    // The next walk starts with a short session list.
    for (const session of walk.sessions)
      await environment.server.callApi("PATCH", `sessions/${session}`, { archived: true });
  });
}
