// Keys, drafts, attachments and pickers.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "../support/fixtures.ts";
import { getButton } from "../support/session-page.ts";

const imageFile = {
  name: "logo.png",
  mimeType: "image/png",
  buffer: readFileSync(join(import.meta.dirname, "../../frontend/public/icon-192.png")),
};

test.describe("with default_message_mode set to interrupt", () => {
  test.use({ config: 'default_message_mode = "interrupt"' });

  test("Enter queues, Ctrl+Enter steers, the setting swaps them, and Escape twice stops", async ({ app, model }) => {
    for (const steer of ["First steer", "Second steer"]) await model.addScript(steer, [{ text: "Noted." }, "hang"]);
    const typeAndPress = async (text: string, key: string) => {
      await app.textBox.fill(text);
      await app.textBox.press(key);
    };
    await expect(getButton(app.composer, "Send")).toBeDisabled();
    await app.startRun(model);
    await typeAndPress("First row", "Enter");
    await typeAndPress("First steer", "Control+Enter");
    await expect(app.getRows("text")).toHaveCount(2);

    await app.page.getByRole("link", { name: "Settings" }).click();
    const saved = app.page.waitForResponse("**/api/settings");
    await app.page.getByRole("radio", { name: "Steer", exact: true }).check();
    await saved;
    await app.page.goBack();
    await expect(app.textBox).toHaveAttribute("placeholder", "Steer this run");
    await typeAndPress("Second steer", "Enter");
    await typeAndPress("Second row", "Control+Enter");
    await typeAndPress("Two", "Shift+Enter");
    await expect(app.textBox).toHaveValue("Two\n");
    await expect(app.queuedRows).toHaveText(["First row", "Second row"]);
    await expect(app.getRows("steer").locator(".typed")).toHaveText(["First steer", "Second steer"]);

    await app.textBox.evaluate((textarea) => {
      for (const _ of [1, 2]) textarea.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape", bubbles: true }));
    });
    await expect(app.getRows("end")).toHaveText("Stopped");
    await expect(app.textBox).toHaveValue("Two\n");
  });
});

test("Enter and Escape during IME composition neither send nor stop", async ({ app, model }) => {
  await app.startRun(model);
  await app.textBox.fill("日本語");
  // Safari ends the composition first, and marks the key event only with keyCode 229.
  for (const imeProperties of [{ isComposing: true }, { keyCode: 229 }]) {
    for (const key of ["Enter", "Escape", "Escape"])
      await app.textBox.dispatchEvent("keydown", { key, ...imeProperties });
  }
  await expect(app.textBox).toHaveValue("日本語");
  await app.textBox.press("Enter");
  await app.waitForEmptyOutbox();
  await expect(app.queuedRows).toHaveText(["日本語"]);
  await expect(app.getRows("end")).toHaveCount(0);
});

test("a draft and its caret survive a dequeue, an edit, a stop and a reload", async ({ app, model }) => {
  await model.addScript("Alpha", ["hang"]);
  await app.startRun(model);
  await app.queueMessages("Alpha", "Bravo");
  await app.textBox.pressSequentially("My draft");
  await app.textBox.press("ArrowLeft");
  const expectDraft = async () => {
    await expect(app.textBox).toHaveValue("My draft");
    expect(await app.textBox.evaluate((textarea: HTMLTextAreaElement) => textarea.selectionStart)).toBe(7);
  };

  await model.openGate("finish");
  await expect(app.queuedRows).toHaveText(["Bravo"]);
  await expectDraft();
  await getButton(app.queuedRows, "Edit").click();
  await expect(app.textBox).toHaveValue("Bravo");
  await app.textBox.press("Escape");
  await expectDraft();
  await getButton(app.composer, "Stop").click();
  await app.waitForEndedRuns(2);
  await expectDraft();
  await app.reloadPage();
  await expectDraft();
});

test("an image survives queue, reload, edit and steer, and needs no caption", async ({ app, model }) => {
  const attachImage = async () => {
    await app.composer.locator("input[type=file]").setInputFiles(imageFile);
    await expect(app.composer.getByRole("link", { name: "logo.png" })).toBeVisible();
  };
  const getRequestImages = async (count: number) =>
    (await model.waitForRequests(count))[count - 1].messages.filter(({ role }) => role === "image");
  await model.addScript("Look closely", [{ text: "Looking." }, "hang"]);
  await app.startRun(model);
  await attachImage();
  await app.queueMessages("Look");
  await app.reloadPage();
  await getButton(app.queuedRows, "Edit").click();
  await app.submitText("Save", "Look closely");
  await getButton(app.queuedRows, "Steer").click();
  expect(await getRequestImages(2)).toHaveLength(1);
  await expect(app.getRows("steer").locator("img")).toHaveJSProperty("naturalWidth", 192);

  await attachImage();
  await getButton(app.composer, "Steer").click();
  expect(await getRequestImages(3)).toHaveLength(2);
});

test("files can be pasted and dropped, and a rejected file shows the reason", async ({ app, model }) => {
  const dispatchFile = (eventType: "paste" | "drop", name: string, bytes: number[]) =>
    app.textBox.evaluate(
      (textarea, file) => {
        const data = new DataTransfer();
        data.items.add(new File([new Uint8Array(file.bytes)], file.name));
        const init = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
        textarea.dispatchEvent(
          file.eventType === "paste" ? new ClipboardEvent("paste", init) : new DragEvent("drop", init),
        );
      },
      { eventType, name, bytes },
    );
  await dispatchFile("paste", "pasted.txt", [...Buffer.from("pasted words")]);
  await expect(app.composer.getByRole("link")).toHaveText(["pasted.txt"]);
  await dispatchFile("drop", "dropped.txt", [...Buffer.from("dropped words")]);
  await dispatchFile("drop", "program.bin", [0, 255, 254, 0]);
  await expect(app.page.getByRole("alert")).toContainText("program.bin was not attached");
  await expect(app.composer.getByRole("link")).toHaveText(["pasted.txt", "dropped.txt"]);

  await getButton(app.composer, "Remove attachment").first().click();
  await app.submitText("Send", "Read this");
  const requestJson = JSON.stringify((await model.waitForRequests(1))[0].messages);
  expect(requestJson).toContain("dropped words");
  expect(requestJson).not.toContain("pasted words");
});

test("@ completes the name of a file", async ({ app }) => {
  await app.textBox.pressSequentially("🙂 read @not");
  await expect(app.page.getByRole("option", { name: "notes.txt" })).toBeVisible();
  await app.textBox.press("Enter");
  await app.textBox.pressSequentially("now");
  await app.textBox.press("Enter");
  await expect(app.getRows("user")).toHaveText("🙂 read @notes.txt now");
});

test("a queued message keeps the model that was chosen when it was typed", async ({ app, model }) => {
  const picker = app.composer.getByRole("combobox", { name: "Model" });
  await app.startRun(model);
  await app.queueMessages("Alpha");
  await picker.selectOption({ index: 1 });
  await app.queueMessages("Bravo");
  await picker.selectOption({ index: 0 });
  await model.openGate("finish");
  expect((await model.waitForRequests(3)).map(({ body }) => body.model)).toEqual(["scripted", "scripted", "other"]);
});

test("a model from the provider's list and its effort are chosen in the composer", async ({ app, model, server }) => {
  await model.setRules({ models: ["scripted", "gpt-5"] });
  const { id } = await server.callApi<{ id: string }>("POST", "sessions", {});
  await app.openUrl(`${server.url}/s/${id}`);
  await app.composer.getByRole("combobox", { name: "Model" }).selectOption("test:gpt-5");
  await expect(app.composer.getByLabel("Effort", { exact: true })).toBeAttached();
  await app.composer.getByTitle("Mode and options").click();
  await app.composer.getByRole("combobox", { name: "Effort" }).selectOption({ label: "high effort" });
  await expect(app.composer.getByRole("combobox", { name: "Model" })).toHaveCount(1);
  await app.page.keyboard.press("Escape");
  await app.submitText("Send", "Hello");
  expect((await model.waitForRequests(1))[0]?.body).toMatchObject({ model: "gpt-5", reasoning_effort: "high" });
});

test("a message over the limit is rejected with its text kept, and one at the limit is sent", async ({
  app,
  server,
}) => {
  const megabyte = "0123456 ".repeat(1 << 17);
  const getTextLength = () => app.textBox.evaluate((textarea: HTMLTextAreaElement) => textarea.value.length);
  await app.submitText("Send", `${megabyte}!`);
  await expect(app.page.getByRole("alert")).toContainText("longer than 1 MB");
  expect(await getTextLength()).toBe(megabyte.length + 1);

  await app.submitText("Send", megabyte);
  await expect(getButton(app.getRows("user"), "Show all")).toBeVisible();
  expect((await server.getOverview(app.getSessionId())).timeline[0].text === megabyte).toBe(true);
});
