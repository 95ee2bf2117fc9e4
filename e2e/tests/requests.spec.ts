// The cards for questions and plans, and subagents, in the gallery's scenes.

import type { Page } from "@playwright/test";
import { expect, test } from "../support/fixtures.ts";
import { getButton } from "../support/session-page.ts";

const getCard = (page: Page, name: string) => page.getByRole("region", { name, exact: true });

test("questions are answered by keyboard, and Enter moves to an unanswered one", async ({ app, server }) => {
  const { page } = app;
  await app.openUrl(`${server.url}/gallery/questions`);
  const card = getCard(page, "Question");
  await card.getByRole("radio", { name: "A lock" }).press("Space");
  await page.keyboard.press("Enter");
  await expect(card.getByRole("checkbox", { name: "login" })).toBeFocused();
  for (const key of ["Space", "Tab", "Space", "Tab"]) await page.keyboard.press(key);
  await page.keyboard.type("admin");
  await page.keyboard.press("Enter");
  await expect(card).toBeHidden();
  await expect(app.getRows("request").locator(".response")).toHaveText(["A lock", "login, signup, admin"]);
  await expect(app.textBox).toHaveValue("");
});

test("free text replaces a single choice, and Skip omits the other questions", async ({ app, server }) => {
  await app.openUrl(`${server.url}/gallery/questions`);
  const card = getCard(app.page, "Question");
  await card.getByText("A free port").click();
  await card.getByRole("textbox").first().fill("Delete the test");
  await expect(card.getByRole("radio", { checked: true })).toHaveCount(0);
  await getButton(card, "Skip the rest").click();
  await expect(app.getRows("request").locator(".response")).toHaveText(["Delete the test", "Skipped"]);
});

test("a secret answer is masked, and is in neither the Worklog nor the draft", async ({ app, server }) => {
  for (const [buttonName, response] of [
    ["Answer", "<secret>"],
    ["Stop", "Not answered"],
  ]) {
    await app.openUrl(`${server.url}/gallery/secret`);
    await app.page.locator("input[type=password]").fill("hunter2");
    await getButton(app.page, buttonName).click();
    await expect(app.getRows("request").locator(".response")).toHaveText(response);
    await expect(app.textBox).toHaveValue("");
  }
});

test("a plan gets feedback, and feedback that is not sent moves to the draft", async ({ app, server }) => {
  for (const [buttonName, response, draft] of [
    ["Send feedback", "Keep the table", ""],
    ["Accept", "Accepted", "Keep the table"],
    ["Stop", "Not answered", "Keep the table"],
  ]) {
    await app.openUrl(`${server.url}/gallery/proposed-plan`);
    const card = getCard(app.page, "Proposed plan");
    await expect(card.getByRole("heading", { name: "What changed" })).toBeVisible();
    await card.getByLabel("What to change").fill("Keep the table");
    await getButton(app.page, buttonName).click();
    await expect(app.getRows("request").locator(".response")).toHaveText(response);
    await expect(app.textBox).toHaveValue(draft);
  }
});

test("a subagent is nested in its parent's Worklog, and its Stop ends nothing else", async ({ app, server }) => {
  await app.openUrl(`${server.url}/gallery/subagents`);
  const subagents = app.page.getByRole("article").getByRole("article");
  await expect(subagents).toContainText([/Find the port.*Worked for/, /Check the other suites.*Working/]);
  await expect(subagents.getByText("It is 8080.")).toBeHidden();
  await subagents.getByRole("button", { name: "Find the port" }).click();
  await expect(subagents.getByText("It is 8080.")).toBeVisible();
  await getButton(subagents.last(), "Stop subagent").click();
  await expect(subagents.last()).toContainText("Stopped");
  await expect(getButton(app.composer, "Stop")).toBeVisible();
});

test("a subagent stays visible and stoppable after its parent's Worklog has folded", async ({ app, server }) => {
  await app.openUrl(`${server.url}/gallery/subagent-detached`);
  await expect(app.conversation.getByText("The signup suite also")).toBeVisible();
  await expect(app.conversation.getByText("In progress")).toBeVisible();
  await expect(app.page.getByText("Still working: Check the other suites")).toBeVisible();
  await getButton(app.page, "Stop all").click();
  await expect(app.conversation.getByText("In progress")).toBeHidden();
});

test("an approval stays readable below a question, and both can be answered", async ({ app, server }) => {
  await app.page.setViewportSize({ width: 1280, height: 620 });
  await app.openUrl(`${server.url}/gallery/two-requests?width=320`);
  const approval = getCard(app.page, "Approval");
  await expect(approval.getByText("cargo test")).toBeInViewport({ ratio: 0.99 });
  await getButton(app.page, "Skip").click();
  await expect(getCard(app.page, "Question")).toBeHidden();
  await getButton(approval, "Allow").click();
  await expect(approval).toBeHidden();
});
