// Streaming, scrolling and long sessions.

import type { Locator } from "@playwright/test";
import { expect, test } from "../support/fixtures.ts";
import { callReadFile, type Step } from "../support/model.ts";
import { getButton } from "../support/session-page.ts";

const buildParagraphs = (name: string, count: number): Step => ({
  text: Array.from({ length: count }, (_, index) => `${name} ${index}.\n\n`).join(""),
});

/** Measures `element` after the next paint, when the page has handled any resize. */
const getTopOffset = (element: Locator) =>
  element.evaluate(async (element) => {
    await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
    return Math.round(element.getBoundingClientRect().top);
  });

test("the page auto-scrolls at the bottom, and keeps its scroll position elsewhere", async ({ app, model }) => {
  const steps = [buildParagraphs("Early", 60), { gate: "burst" }, buildParagraphs("Burst", 200), { gate: "more" }];
  await model.addScript(
    "Write",
    [...steps, buildParagraphs("Late", 60), callReadFile("notes.txt")],
    [{ text: "The answer." }],
  );
  await app.submitText("Send", "Write");
  await expect(app.page.getByText("Early 59.")).toBeInViewport();
  await model.openGate("burst");
  await expect(app.page.getByText("Burst 199.")).toBeInViewport();

  const line = app.page.getByText("Burst 100.");
  await line.scrollIntoViewIfNeeded();
  await expect(getButton(app.page, "Jump to the latest")).toBeVisible();
  const initialTop = await getTopOffset(line);
  await model.openGate("more");
  await app.waitForEndedRuns(1);
  expect(Math.abs((await getTopOffset(line)) - initialTop)).toBeLessThanOrEqual(1);

  await getButton(app.page, "Jump to the latest").click();
  await expect(app.page.getByText("The answer.")).toBeInViewport();
});

test("a long run shows its rows in order, and leaves no empty space above them", async ({ app, model }) => {
  const names = Array.from({ length: 70 }, (_, index) => `file${index}.txt`);
  await model.addScript("Read", names.map(callReadFile), ["hang"]);
  await app.submitText("Send", "Read");
  await expect(app.getRows("tool").locator(".gist")).toHaveText(names);
  await expect(app.getRows("tool").last()).toBeInViewport();

  await app.conversation.evaluate((scroller) => scroller.scrollTo(0, -scroller.scrollHeight));
  await expect(app.getRows("user")).toBeInViewport();
  await expect
    .poll(async () => (await getTopOffset(app.getRows("user"))) - (await getTopOffset(app.conversation)))
    .toBeLessThan(50);
});

test("a long stream needs no frames or timers, and preserves typed text and the selection", async ({ app, model }) => {
  const code = "a line of unclosed code\n".repeat(2500);
  const table = `| a | b |\n|---|---|\n${"| some cell | another cell |\n".repeat(1500)}`;
  const chunks = `\n\n${table}\n\`\`\`\n${code}`.match(/.{1,24}/gs) ?? [];
  await model.addScript("Write", [{ text: "Select me" }, { gate: "rest" }, { pace: { per_second: 5000, chunks } }]);
  await app.submitText("Send", "Write");
  await app.page.getByText("Select me").selectText();
  await app.page.evaluate(() => Object.assign(window, { requestAnimationFrame: () => 0, setTimeout: () => 0 }));
  await model.openGate("rest");
  await expect(app.getRows("text").locator("tr").nth(20)).toBeAttached();
  expect(await app.page.evaluate(() => getSelection()?.toString())).toBe("Select me");

  await app.textBox.click();
  await app.textBox.pressSequentially("typing");
  await app.waitForEndedRuns(1);
  await expect(app.textBox).toHaveValue("typing");
  await expect(app.getRows("text").locator("tr")).toHaveCount(1501);
  expect(await app.getRows("text").locator("code").textContent()).toBe(code);
});

test("a selection in the answer survives the end of the run", async ({ app, model }) => {
  await model.addScript("Write", [{ text: "Select me\n\nMore" }, { gate: "finish" }]);
  await app.submitText("Send", "Write");
  await expect(app.getRows("text")).toContainText("More");
  await app.page.getByText("Select me").selectText();
  await model.openGate("finish");
  await app.waitForEndedRuns(1);
  expect(await app.page.evaluate(() => getSelection()?.toString().trim())).toBe("Select me");
});

test("a code block is highlighted once it is finished, and copies as it was written", async ({
  app,
  model,
  context,
}) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  const code = 'fn main() { println!("<é>"); }\n';
  await model.addScript("Code", [{ text: `\`\`\`rust\n${code}` }, { gate: "close" }, { text: "```\n\nNext" }, "hang"]);
  await app.submitText("Send", "Code");
  await expect(app.getRows("text")).toContainText("fn main");
  await expect(app.page.locator(".keyword")).toHaveCount(0);
  await model.openGate("close");
  await expect(app.page.locator(".keyword").first()).toHaveText("fn");
  await getButton(app.page, "Copy code").click();
  expect(await app.page.evaluate(() => navigator.clipboard.readText())).toBe(code);
});

test("a long session opens at its end, and older turns load as the user scrolls up", async ({ app, server }) => {
  const session = await server.createSession();
  const questions = Array.from({ length: 90 }, (_, index) => `Question ${index}`);
  for (const text of questions) await server.sendCommand(session, { type: "queue", text });
  await server.waitUntilIdle(session);
  await app.openUrl(`${server.url}/s/${session}`);
  await expect(app.getRows("user").last()).toBeInViewport();
  expect(await app.getRows("user").count()).toBeLessThan(questions.length);

  await expect(async () => {
    await app.getRows("user").first().scrollIntoViewIfNeeded();
    expect(await app.getRows("user").count()).toBe(questions.length);
  }).toPass();
  await expect(app.getRows("user")).toHaveText(questions);
});
