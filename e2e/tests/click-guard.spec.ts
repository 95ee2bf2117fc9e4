// Controls that move under the pointer, and controls that are not hydrated yet.

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Locator } from "@playwright/test";
import { expect, test } from "../support/fixtures.ts";
import { callShell } from "../support/model.ts";
import { getButton } from "../support/session-page.ts";

async function getCenter(element: Locator): Promise<[number, number]> {
  const box = await element.boundingBox();
  if (!box) throw new Error(`${element} is not visible`);
  return [box.x + box.width / 2, box.y + box.height / 2];
}

/** Waits until `element` is the hit-test target at the position `[x, y]`. */
async function waitUntilAtPosition(element: Locator, position: [number, number]) {
  const isAtPosition = (node: Element, [x, y]: number[]) => node.contains(document.elementFromPoint(x, y));
  await expect.poll(() => element.evaluate(isAtPosition, position), { intervals: [10], timeout: 5000 }).toBe(true);
}

test("a second click at the position of Delete does not press Stop and send", async ({ app, model }) => {
  await model.addScript("Bravo", ["hang"]);
  await app.startRun(model);
  await app.queueMessages("Alpha", "Bravo", "Charlie");
  const position = await getCenter(getButton(app.getQueuedRow("Alpha"), "Delete"));
  const stopAndSend = getButton(app.strip, "Stop and send");
  await app.page.mouse.click(...position);
  await waitUntilAtPosition(stopAndSend, position);
  await app.page.mouse.click(position[0] + 2, position[1]);
  await expect(stopAndSend).toBeEnabled();
  await expect(app.queuedRows).toHaveText(["Bravo", "Charlie"]);
  await expect(app.getRows("end")).toHaveCount(0);

  await app.page.mouse.click(...position);
  await expect(app.getRows("user").last()).toHaveText("Bravo");
});

for (const input of ["keyboard", "moved pointer"]) {
  test(`a control that moves under a stationary pointer ignores it, and accepts the ${input}`, async ({
    app,
    model,
  }) => {
    await model.addScript("Alpha", ["hang"]);
    await model.addScript("Bravo", ["hang"]);
    await app.startRun(model);
    await app.queueMessages("Alpha", "Bravo", "Charlie");
    const position = await getCenter(getButton(app.getQueuedRow("Alpha"), "Edit"));
    const stopAndSend = getButton(app.strip, "Stop and send");
    await app.page.mouse.move(...position);
    await model.openGate("finish");
    await waitUntilAtPosition(stopAndSend, position);
    await app.page.mouse.click(...position);
    await expect(app.queuedRows).toHaveText(["Bravo", "Charlie"]);
    await expect(app.page.locator(".activity")).toHaveText("In progress");

    if (input === "keyboard") await stopAndSend.press("Enter");
    else await app.page.mouse.click(position[0] - 20, position[1]);
    await expect(app.getRows("user")).toHaveText(["Start the job", "Alpha", "Bravo"]);
  });
}

test("Stop accepts a click as soon as keyboard input has brought it under the pointer", async ({ app, model }) => {
  await model.addScript("Again", ["hang"]);
  await app.startRun(model);
  const stop = getButton(app.composer, "Stop");
  const position = await getCenter(stop);
  await app.page.mouse.click(...position);
  await app.waitForEndedRuns(1);
  await app.textBox.fill("Again");
  await app.textBox.press("Enter");
  await model.waitForRequests(2);
  await waitUntilAtPosition(stop, position);
  await app.page.mouse.click(...position);
  await expect(app.getRows("end")).toHaveText(["Stopped", "Stopped"]);
});

for (const buttonName of ["Save", "Cancel"]) {
  test(`a second click at the position of ${buttonName} does not submit the draft`, async ({ app, model }) => {
    await app.startRun(model);
    await app.queueMessages("Alpha");
    await app.textBox.fill("Unfinished");
    await getButton(app.queuedRows, "Edit").click();
    const position = await getCenter(getButton(app.composer, buttonName));
    await app.page.mouse.click(...position);
    const successor = getButton(app.composer, buttonName === "Save" ? "Queue" : "Steer");
    await waitUntilAtPosition(successor, position);
    await app.page.mouse.click(...position);
    await expect(successor).toBeEnabled();
    await expect(app.textBox).toHaveValue("Unfinished");
    await expect(app.queuedRows).toHaveText(["Alpha"]);
  });
}

test.describe("on a touch screen", () => {
  test.use({ viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true });

  test("a first tap does not press a control that has just arrived", async ({ app, model, server }) => {
    await model.addScript("Make", [{ gate: "ask" }, callShell("touch made")], [{ text: "Done." }]);
    await server.sendCommand(app.getSessionId(), { type: "send", text: "Make" });
    // The page dispatches the tap itself, so that no round trip separates it from the arrival.
    await app.page.evaluate(() => {
      const observer = new MutationObserver(() => {
        const button = document.querySelector(".approval .primary");
        if (!button) return;
        observer.disconnect();
        const { x, y, width, height } = button.getBoundingClientRect();
        const init = {
          bubbles: true,
          pointerType: "touch",
          detail: 1,
          clientX: x + width / 2,
          clientY: y + height / 2,
        };
        for (const type of ["pointerdown", "pointerup", "click"]) button.dispatchEvent(new PointerEvent(type, init));
      });
      observer.observe(document, { childList: true, subtree: true });
    });
    await model.openGate("ask");
    const allow = getButton(app.page, "Allow");
    await expect(allow).toBeEnabled();
    expect(existsSync(join(server.workspace, "made"))).toBe(false);

    await allow.tap();
    await app.waitForEndedRuns(1);
    expect(existsSync(join(server.workspace, "made"))).toBe(true);
  });

  test("a second tap at the position of Queue does not press Stop", async ({ app, model }) => {
    await app.startRun(model);
    await app.textBox.fill("A message\nof several\nlines");
    const position = await getCenter(getButton(app.composer, "Queue"));
    await app.page.touchscreen.tap(...position);
    await expect(app.queuedRows).toHaveCount(1);
    await app.page.touchscreen.tap(...position);
    await model.openGate("finish");
    await app.waitForEndedRuns(2);
    await expect(app.conversation).not.toContainText("Stopped");
  });

  test("a second tap at the position of Allow does not allow the next command", async ({ app, model, server }) => {
    await model.addScript("Two", [callShell("touch first")], [callShell("touch second")], [{ text: "Done." }]);
    await app.submitText("Send", "Two");
    const allow = getButton(app.page, "Allow");
    await expect(allow).toBeEnabled();
    const position = await getCenter(allow);
    await app.page.touchscreen.tap(...position);
    await app.page.getByRole("region", { name: "Approval" }).getByText("touch second").waitFor();
    await waitUntilAtPosition(allow, position);
    await app.page.touchscreen.tap(...position);
    await expect(allow).toBeEnabled();
    expect(existsSync(join(server.workspace, "second"))).toBe(false);

    await allow.tap();
    await app.waitForEndedRuns(1);
    expect(existsSync(join(server.workspace, "second"))).toBe(true);
  });

  test("a second tap at the position of Delete does not answer an approval", async ({ app, model }) => {
    await model.addScript("Make", [callShell("touch made")]);
    await app.submitText("Send", "Make");
    await app.queueMessages("Alpha");
    const allow = getButton(app.page, "Allow");
    await expect(allow).toBeVisible();
    const position = await getCenter(getButton(app.queuedRows, "Delete"));
    await app.page.touchscreen.tap(...position);
    await waitUntilAtPosition(allow, position);
    await app.page.touchscreen.tap(...position);
    await expect(allow).toBeEnabled();
    await expect(app.getRows("tool")).toContainText("Waiting for approval");
  });
});

test("buttons are disabled until the page is hydrated", async ({ app, model }) => {
  await app.startRun(model);
  await app.queueMessages("Alpha");
  const { promise: wasmUnblocked, resolve: unblockWasm } = Promise.withResolvers<void>();
  await app.page.route("**/*.wasm", (route) => wasmUnblocked.then(() => route.continue()));
  await app.page.reload({ waitUntil: "commit" });
  const buttons = [getButton(app.composer, "Stop"), getButton(app.queuedRows, "Delete")];
  for (const button of buttons) {
    await expect(button).toBeDisabled();
    await expect(button).toHaveCSS("opacity", "0.4");
  }
  await expect(app.textBox).toBeEditable();
  unblockWasm();
  for (const button of buttons) await button.click();
  await expect(app.getRows("end")).toHaveText("Stopped");
  await expect(app.queuedRows).toHaveCount(0);
});
