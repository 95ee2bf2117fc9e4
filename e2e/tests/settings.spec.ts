// The saved providers, and settings that fail to save.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Locator } from "@playwright/test";
import { expect, test } from "../support/fixtures.ts";
import { startScriptedModel } from "../support/model.ts";
import type { Server } from "../support/server.ts";
import { getButton } from "../support/session-page.ts";

const getConfigPath = (server: Server) => join(server.directory, "config/config.toml");
const readConfig = (server: Server) => readFileSync(getConfigPath(server), "utf8");

async function saveProvider(form: Locator, preset: string, modelUrl: string, key: string) {
  await form.getByRole("combobox", { name: "Provider" }).selectOption(preset);
  await form.getByLabel("Base URL").fill(`${modelUrl}/v1`);
  await form.getByLabel("Key").fill(key);
  await form.getByLabel("Model name").fill("scripted");
  await getButton(form, "Test and save").click();
  await expect(form.getByRole("status")).toContainText("is saved");
}

test("two custom providers are both saved, and one is removed after a confirmation", async ({ app, model, server }) => {
  const { page } = app;
  await using secondModel = await startScriptedModel();
  await app.openUrl(`${server.url}/settings`);
  const form = page.getByRole("form", { name: "Model set-up" });
  await saveProvider(form, "Another provider", model.url, "first-key");
  await saveProvider(form, "Another provider", secondModel.url, "second-key");
  await expect(page.locator(".saved")).toHaveCount(3);
  expect(readConfig(server)).toMatch(/first-key[\s\S]*second-key/);

  const row = page.getByRole("group", { name: new URL(secondModel.url).host.replace(":", "-") });
  await getButton(row, "Remove").click();
  await getButton(row, "Keep it").click();
  await getButton(row, "Remove").click();
  await getButton(row, "Remove for good").click();
  await expect(page.locator(".saved")).toHaveCount(2);
  expect(readConfig(server)).toContain("first-key");
  expect(readConfig(server)).not.toContain("second-key");
});

test("editing a provider keeps its key, and changes its URL in place", async ({ app, model, server }) => {
  const { page } = app;
  await using secondModel = await startScriptedModel();
  await model.setRules({ key: "right-key" });
  await app.openUrl(`${server.url}/settings`);
  const form = page.getByRole("form", { name: "Model set-up" });
  const row = page.getByRole("group", { name: "test" });
  const editField = async (label: string, value: string) => {
    await getButton(row, "Edit").click();
    await expect(form.getByLabel("Base URL")).toHaveValue(`${model.url}/v1`);
    await form.getByLabel(label).fill(value);
    await getButton(form, "Test and save").click();
    await expect(form.getByRole("status")).toContainText("is saved");
  };
  await editField("Key", "right-key");
  await editField("Model name", "third");
  await expect(row).toContainText("scripted · other · third");
  await editField("Base URL", `${secondModel.url}/v1`);
  await expect(page.locator(".saved")).toContainText([secondModel.url]);
  await expect(page.locator(".saved")).toHaveCount(1);
});

test("a setting that fails to save shows its stored value again", async ({ app, server }) => {
  const { page } = app;
  await app.openUrl(`${server.url}/settings`);
  writeFileSync(getConfigPath(server), "not TOML");
  const group = page.getByRole("radiogroup", { name: "Default action" });
  await group.getByRole("radio", { name: "Steer" }).click();
  await expect(page.getByRole("alert")).toContainText("config.toml, line 1");
  await expect(group.getByRole("radio", { name: "Queue" })).toBeChecked();
});

test("a model choice that fails to save shows the stored model again", async ({ app }) => {
  const { page } = app;
  await page.route("**/api/sessions/*", (route) => route.abort());
  const picker = page.getByRole("combobox", { name: "Model" });
  await picker.selectOption("test:other");
  await expect(page.getByRole("alert")).toBeVisible();
  await expect(picker).toHaveValue("test:scripted");
});
