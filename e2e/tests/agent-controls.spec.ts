// The composer's pickers, commands and usage limits, in the gallery's scenes.

import { expect, test } from "../support/fixtures.ts";
import { getButton } from "../support/session-page.ts";

test("the pickers open from one button, which names the current values", async ({ app, server }) => {
  await app.openUrl(`${server.url}/gallery/options?width=320`);
  await getButton(app.composer, "Ask · Large · High").click();
  await app.page.getByRole("combobox", { name: "Mode", exact: true }).selectOption({ label: "Plan" });
  await app.page.getByRole("combobox", { name: "Effort" }).selectOption({ label: "Low" });
  await app.page.keyboard.press("Escape");
  await expect(app.composer.getByRole("combobox")).toHaveCount(0);
  await expect(getButton(app.composer, "Plan · Large · Low")).toBeVisible();
});

test("a slash lists the commands, and a command is queued but never a steer", async ({ app, server }) => {
  await app.openUrl(`${server.url}/gallery/options`);
  const options = app.page.getByRole("listbox", { name: "Commands" }).getByRole("option");
  await app.textBox.fill("/");
  await expect(options).toHaveText([/compact.*Summarize/, /review.*Review the changes/]);
  await app.textBox.press("ArrowDown");
  await app.textBox.press("Enter");
  await expect(app.textBox).toHaveValue("/review ");
  await expect(getButton(app.composer, "Steer")).toHaveCount(0);
  await app.textBox.press("Control+Enter");
  await app.textBox.fill("/compact");
  await app.textBox.press("Enter");
  await expect(app.queuedRows).toHaveText(["/review", "/compact"]);
  await expect(getButton(app.getQueuedRow("/compact"), "Steer")).toBeDisabled();

  await app.textBox.fill("/etc/hosts is the file");
  await expect(options).toHaveCount(0);
  await expect(getButton(app.composer, "Steer")).toBeEnabled();
});

test("a nearly reached usage limit is shown, and opens to its reset time", async ({ app, server }) => {
  await app.openUrl(`${server.url}/gallery/usage-limit`);
  await app.composer.getByText("92% · 5-hour limit").click();
  await expect(app.composer.getByLabel("Tokens")).toContainText("Resets 01/01/2026, 09:00:00");
});

test("the gallery shows the sessions from a terminal and the resume command", async ({ app, server }) => {
  await app.openUrl(`${server.url}/gallery/terminal`);
  await app.page.getByText("Continue a session from a terminal").click();
  await expect(app.page.locator(".terminal-sessions .button")).toContainText([/flaky login test/, /changelog/]);
  await expect(app.page.locator(".resume-command")).toContainText("agent resume");
});
