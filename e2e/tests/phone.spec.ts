// Touch input and narrow viewports.

import type { Locator } from "@playwright/test";
import { expect, test } from "../support/fixtures.ts";
import { getButton } from "../support/session-page.ts";

async function getBoundingBox(element: Locator) {
  const box = await element.boundingBox();
  if (!box) throw new Error(`${element} is not visible`);
  return box;
}

test("Stop never appears where Send, Queue or Steer just was", async ({ app, model }) => {
  await model.addScript("Send", ["hang"]);
  await model.addScript("Steer", ["hang"]);
  for (const buttonName of ["Send", "Queue", "Steer"]) {
    await app.textBox.fill(`${buttonName}\nover\nseveral\nlines`);
    const tappedBox = await getBoundingBox(getButton(app.composer, buttonName));
    for (const _ of [1, 2])
      await app.page.touchscreen.tap(tappedBox.x + tappedBox.width / 2, tappedBox.y + tappedBox.height / 2);
    await expect(app.textBox).toHaveValue("");
    const stopBox = await getBoundingBox(getButton(app.composer, "Stop"));
    expect(stopBox.y + stopBox.height).toBeLessThanOrEqual(tappedBox.y);
  }
  await expect(app.getRows("steer")).toHaveCount(1);
  await expect(app.queuedRows).toHaveCount(1);
  await expect(app.getRows("end")).toHaveCount(0);
});

test("above an on-screen keyboard, Enter adds a line and all three actions stay in the viewport", async ({
  app,
  model,
}) => {
  await app.startRun(model);
  await app.queueMessages("Alpha", "Bravo", "Charlie");
  await app.page.setViewportSize({ width: 390, height: 480 });
  const lines = "A pasted line\n".repeat(60);
  await app.textBox.fill(lines);
  await app.textBox.press("Enter");
  await expect(app.textBox).toHaveValue(`${lines}\n`);
  // Safari zooms in on a focused field whose font is smaller than 16 px.
  await expect(app.textBox).toHaveCSS("font-size", "16px");
  for (const name of ["Queue", "Steer", "Stop"])
    await expect(getButton(app.composer, name)).toBeInViewport({ ratio: 1 });
  await getButton(app.composer, "Queue").tap();
  await expect(app.textBox).toBeFocused();
  await expect(app.queuedRows).toHaveCount(4);
});

test("three rows and the composer take under a third of the screen, with 44 px targets", async ({ app, model }) => {
  await app.startRun(model);
  await app.queueMessages("Alpha", "Bravo", "A message that is far too long to fit on one line of a telephone");
  expect(844 - (await getBoundingBox(app.strip)).y).toBeLessThan(844 / 3);

  await app.page.setViewportSize({ width: 320, height: 640 });
  await app.textBox.fill("More");
  await expect(app.queuedRows.last().getByRole("button")).toHaveCount(3);
  for (const control of await app.strip.or(app.composer).getByRole("button").all()) {
    const { width, height } = await getBoundingBox(control);
    expect(Math.min(width, height)).toBeGreaterThanOrEqual(44);
    await expect(control).toBeInViewport({ ratio: 1 });
  }
});

test("a touch drag reorders the queue", async ({ app, model, context }) => {
  await app.startRun(model);
  await app.queueMessages("Alpha", "Bravo", "Charlie");
  const getHandleTouchPoints = async (text: string) => {
    const { x, y } = await getBoundingBox(app.getQueuedRow(text).getByTitle("Drag to reorder"));
    return [{ x: x + 16, y: y + 22 }];
  };
  const devtools = await context.newCDPSession(app.page);
  await devtools.send("Input.dispatchTouchEvent", {
    type: "touchStart",
    touchPoints: await getHandleTouchPoints("Charlie"),
  });
  await devtools.send("Input.dispatchTouchEvent", {
    type: "touchMove",
    touchPoints: await getHandleTouchPoints("Alpha"),
  });
  await devtools.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  await expect(app.queuedRows).toHaveText(["Charlie", "Alpha", "Bravo"]);
});

test("the session drawer takes focus when opened, and restores it when closed", async ({ app }) => {
  const drawer = await app.openSessionList();
  await expect(getButton(drawer, "New session")).toBeFocused();
  await getButton(drawer, "Hide sessions").tap();
  await expect(drawer).toBeHidden();
  await expect(app.page.getByRole("main")).toBeFocused();
});

test("questions are answered, and a plan gets feedback or is accepted, by touch alone", async ({ app, server }) => {
  const { page } = app;
  const responses = app.getRows("request").locator(".response");
  await app.openUrl(`${server.url}/gallery/questions?width=320`);
  for (const label of ["A lock", "login", "signup"]) {
    const choice = page.locator(".request label").filter({ hasText: label });
    expect((await getBoundingBox(choice)).height).toBeGreaterThanOrEqual(44);
    await choice.tap();
  }
  await getButton(page, "Answer").tap();
  await expect(responses).toHaveText(["A lock", "login, signup"]);

  for (const [buttonName, response] of [
    ["Send feedback", "Keep the table"],
    ["Accept", "Accepted"],
  ]) {
    await app.openUrl(`${server.url}/gallery/proposed-plan?width=320`);
    await page.getByLabel("What to change").tap();
    await page.keyboard.insertText("Keep the table");
    await getButton(page, buttonName).tap();
    await expect(responses).toHaveText(response);
  }
});
