import { defineConfig, devices } from "@playwright/test";

export default defineConfig({
  testDir: "tests",
  testIgnore: process.env.CLOUD_LINK ? [] : "cloud.spec.js",
  outputDir: "../build/browser",
  timeout: 600_000,
  expect: { timeout: 60_000 },
  workers: 1,
  reporter: "list",
  use: { actionTimeout: 60_000, launchOptions: { executablePath: "/usr/bin/chromium" } },
  projects: [
    { name: "desktop", use: { viewport: { width: 1280, height: 860 } } },
    { name: "phone", use: { ...devices["Pixel 7"], viewport: { width: 375, height: 720 }, deviceScaleFactor: 1.5 } },
    { name: "keyboard", testMatch: "journey.spec.js", use: { viewport: { width: 1100, height: 700 } } },
  ],
});
