import { defineConfig } from "@playwright/test";
import which from "which";

export default defineConfig({
  testDir: "test",
  reporter: "list",
  workers: 1,
  // Generous, as a whole VS Code starts for each test. Only a failure waits this long.
  timeout: 300_000,
  expect: { timeout: 60_000 },
  use: {
    actionTimeout: 60_000,
    viewport: { width: 1100, height: 700 },
    launchOptions: {
      executablePath: process.env.CHROMIUM ?? which.sync("chromium"),
      args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    },
  },
});
