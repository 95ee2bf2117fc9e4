// The gallery, and screenshot comparisons of its main states.

import { readFileSync } from "node:fs";
import type { Page } from "@playwright/test";
import { expect, test } from "../support/fixtures.ts";
import { getButton } from "../support/session-page.ts";

test("a state has its own URL, working controls, and an event slider", async ({ app, server }) => {
  const { page } = app;
  await app.submitText("Send", "A private matter");
  await app.waitForEndedRuns(1);
  await app.openUrl(`${server.url}/gallery/three?width=390&theme=dark`);
  expect(await page.content()).not.toContain("private matter");
  await expect(page.locator(".stage")).toHaveCSS("width", "390px");
  await expect(page.locator(".stage")).toHaveCSS("color-scheme", "dark");

  await getButton(app.getQueuedRow("whole suite"), "Steer").click();
  await expect(app.getRows("steer")).toContainText("Guidance applied");
  await getButton(app.composer, "Stop").click();
  await expect(app.strip).toContainText("Held because the run was stopped");

  await page.getByRole("slider").fill("1");
  await expect(app.queuedRows).toHaveText(["Fix the flaky login test"]);
  await getButton(page, "Next event").click();
  await app.reloadPage();
  await expect(page.getByRole("slider")).toHaveValue("2");
});

test("every event of a whole session can be stepped through", async ({ app, server }) => {
  await app.openUrl(`${server.url}/gallery/whole-session?step=0`);
  const slider = app.page.getByRole("slider");
  const eventCount = Number(await slider.getAttribute("max"));
  for (let step = 0; step < eventCount; step++) await slider.press("ArrowRight");
  await expect(app.getRows("end")).toHaveText(["Completed", "Stopped", "Stopped"]);
});

/**
 * Lays text out in one pinned font, and draws it as bars. A screenshot then shows the position and length of
 * text, and depends on neither the installed fonts nor the rasterizer.
 */
async function drawTextAsBars(page: Page) {
  const font = readFileSync(new URL(import.meta.resolve("@fontsource/inter/files/inter-latin-400-normal.woff2")));
  await page.evaluate(async (base64) => {
    const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    document.fonts.add(await new FontFace("Pinned", bytes, { weight: "100 900" }).load());
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(`*, ::before, ::after, ::placeholder {
      font-family: Pinned !important;
      text-rendering: geometricPrecision !important;
      -webkit-text-fill-color: transparent !important;
      text-decoration: line-through 4px gray !important;
    }`);
    document.adoptedStyleSheets = [sheet];
  }, font.toString("base64"));
}

const BASELINES = [
  { width: 768, theme: "light", states: ["steered", "busy", "completed", "approval", "failed", "returned"] },
  { width: 320, theme: "dark", states: ["three", "busy", "held-stopped", "editing", "not-sent", "unconfirmed"] },
];

for (const { width, theme, states } of BASELINES) {
  test(`the main states match their baselines at ${width} px in the ${theme} theme`, async ({ app, server }) => {
    await app.openUrl(`${server.url}/gallery?width=${width}&theme=${theme}`);
    await drawTextAsBars(app.page);
    for (const state of states) {
      await app.page.locator(`a[href^="/gallery/${state}?"]`).click();
      const fileName = `${state}-${width}-${theme}.png`;
      await expect.soft(app.page.locator(".stage")).toHaveScreenshot(fileName, { maxDiffPixelRatio: 0.002 });
    }
  });
}
