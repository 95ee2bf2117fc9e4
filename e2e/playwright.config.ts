import { defineConfig } from "@playwright/test";
import { findExecutable } from "./support/process.ts";

export default defineConfig({
  testDir: "tests",
  snapshotPathTemplate: "baselines/{arg}{ext}",
  fullyParallel: true,
  workers: 2,
  forbidOnly: true,
  reporter: "list",
  // The timeouts are long so that a loaded machine fails no test. No test sleeps for a fixed time.
  timeout: 120_000,
  expect: { timeout: 30_000 },
  use: {
    launchOptions: { executablePath: findExecutable("chromium", "chromium-browser", "google-chrome") },
    // A debug server takes seconds to compress a debug bundle.
    extraHTTPHeaders: { "accept-encoding": "identity" },
    locale: "en-GB",
    timezoneId: "UTC",
    screenshot: "only-on-failure",
  },
  projects: [
    { name: "desktop", use: { viewport: { width: 1280, height: 800 } }, testIgnore: "phone.spec.ts" },
    {
      name: "phone",
      use: { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true },
      testMatch: ["queue-steer-stop.spec.ts", "phone.spec.ts"],
    },
    { name: "walk", testDir: "walk", use: { actionTimeout: 30_000 } },
  ],
});
