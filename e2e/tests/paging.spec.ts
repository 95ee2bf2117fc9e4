// Paging by row within one long run.

import { expect, test } from "../support/fixtures.ts";
import { callReadFile } from "../support/model.ts";
import { getButton } from "../support/session-page.ts";

test("an open Worklog loads its older rows page by page, without moving the visible rows", async ({ app, model }) => {
  const { page } = app;
  const names = Array.from({ length: 250 }, (_, index) => `file${index}.txt`);
  await model.addScript("Read", names.map(callReadFile), [{ text: "The answer." }]);
  await app.submitText("Send", "Read");
  await app.waitForEndedRuns(1);

  // Each request for rows blocks until the test releases it.
  const cursors: number[] = [];
  let gate = Promise.withResolvers<void>();
  await page.route("**/rows?*", async (route) => {
    cursors.push(Number(new URL(route.request().url()).searchParams.get("before")));
    await gate.promise;
    await route.continue();
  });
  await app.reloadPage();
  const titles = app.getRows("tool").locator(".gist");
  const loadButton = getButton(page, "Show earlier work");
  await expect(titles).toHaveText(names.slice(-60));
  await expect(page.locator(".turn .row")).toHaveCount(63);
  await expect(loadButton).toBeHidden();
  expect(cursors).toEqual([]);

  await page.getByRole("button", { name: "250 tools" }).click();
  await expect(loadButton).toBeVisible();

  const visibleRow = page.getByText("file200.txt", { exact: true });
  const measureTop = () =>
    visibleRow.evaluate(async (row) => {
      await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
      return row.getBoundingClientRect().top;
    });
  await visibleRow.evaluate((row) => row.scrollIntoView({ block: "start" }));
  await expect.poll(() => cursors.length).toBe(1);
  const initialTop = await measureTop();
  const firstGate = gate;
  gate = Promise.withResolvers();
  firstGate.resolve();
  await expect(titles).toHaveText(names.slice(-120));
  expect(Math.abs((await measureTop()) - initialTop)).toBeLessThanOrEqual(1);

  gate.resolve();
  await expect(async () => {
    await titles.first().scrollIntoViewIfNeeded();
    expect(await titles.count()).toBe(names.length);
  }).toPass();
  await expect(titles).toHaveText(names);
  await expect(loadButton).toHaveCount(0);
  expect(cursors).toEqual([191, 131, 71, 11]);
});
