import { expect, type Page } from "@playwright/test";
import axe from "axe-core";

/** Runs all of axe's rules on the elements that match `selector`. */
export async function expectAccessible(page: Page, label: string, selector = "html") {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const descriptions = await page.evaluate(async (selector) => {
    const { violations } = await axe.run(selector, { resultTypes: ["violations"] });
    return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html.slice(0, 200)}`));
  }, selector);
  expect.soft(descriptions, label).toEqual([]);
}
