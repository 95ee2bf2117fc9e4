// Runs all of axe's rules on every page and every state of the gallery.

import { expectAccessible } from "../support/accessibility.ts";
import { expect, test } from "../support/fixtures.ts";
import { callReadFile } from "../support/model.ts";
import { getButton } from "../support/session-page.ts";

for (const colorScheme of ["light", "dark"] as const) {
  test.describe(`in the ${colorScheme} theme`, () => {
    test.use({ colorScheme, contextOptions: { reducedMotion: "reduce" } });

    test("axe reports no violation on any page", async ({ app, model, server, context }) => {
      const { page } = app;
      await app.textBox.fill("@");
      await expect(page.getByRole("listbox")).toBeVisible();
      await expectAccessible(page, "a new session");

      await model.addScript("Use tabs", [callReadFile("notes.txt")], ["hang"]);
      await app.startRun(model);
      await app.submitText("Steer", "Use tabs");
      await expect(app.getRows("tool")).toBeVisible();
      await app.queueMessages("Alpha", "Bravo");
      for (const summary of await page.locator("main summary").all()) await summary.press("Enter");
      await expectAccessible(page, "a session, with every row expanded");

      for (const dialogName of ["Session options", "Keyboard shortcuts"]) {
        await getButton(page, dialogName).click();
        await expectAccessible(page, dialogName);
        await page.keyboard.press("Escape");
      }
      await page.getByRole("link", { name: "Settings" }).click();
      await getButton(page, "Show a code").click();
      await expect(page.getByRole("img", { name: "Pairing code" })).toBeVisible();
      await expectAccessible(page, "settings");

      await page.goto(`${server.url}/nowhere`);
      await expectAccessible(page, "an unknown path");
      await context.clearCookies();
      await page.goto(`${server.url}/?token=wrong`);
      await expectAccessible(page, "login");
    });

    test("axe reports no violation in any state of the gallery", async ({ app, server }) => {
      test.slow();
      await app.openUrl(`${server.url}/gallery`);
      await expectAccessible(app.page, "the gallery");
      const links = await app.page.getByRole("listitem").getByRole("link").all();
      expect(links.length).toBeGreaterThan(40);
      for (const link of links) {
        await link.dispatchEvent("click");
        await expectAccessible(app.page, await link.innerText(), ".stage");
      }
    });
  });
}
