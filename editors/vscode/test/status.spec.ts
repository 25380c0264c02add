import { expect } from "@playwright/test";

import { test } from "./editor";
import { PENALTY } from "./samples";

const BROKEN = "#!/bin/sh\necho Traceback >&2\necho \"No module named 'pygls'\" >&2\nexit 1\n";

test("it says whether it is off, has failed or runs, and why", async ({ editor, page }) => {
  const status = page.locator('[id="gradlint.gradlint.status"]');
  editor.write("project/loss.py", PENALTY);
  await editor.launch({ path: ["bin"] });
  await editor.open("loss.py");

  await test.step("with no program it is off, and offers the setting", async () => {
    await expect(status).toHaveText("gradlint: off");
    await editor.notification("pip install").getByRole("button", { name: "Open Setting" }).click();
    await expect(page.locator('.setting-item-contents[data-key="gradlint.path"]')).toBeVisible();
    await page.keyboard.press("Escape");
  });

  await test.step("a program that fails gives its own error, and no other", async () => {
    editor.write("bin/gradlint", BROKEN, 0o755);
    await editor.run("gradlint: Restart the Server");
    await expect(editor.notification("No module named 'pygls'")).toBeVisible();
    await expect(status).toHaveText("gradlint: failed");
    await expect(page.locator(".notification-toast")).toHaveCount(1);
    await page.screenshot({ path: test.info().outputPath("failed.png") });
    await editor.run("Notifications: Clear All Notifications");
  });

  await test.step("a click tries again, and the workspace's .venv comes first", async () => {
    editor.install("project/.venv/bin");
    await status.click();
    await expect(status).toHaveText("gradlint: running");
    expect(editor.starts).toEqual(["project/.venv/bin"]);
    await editor.expectProblems(1);
  });

  await test.step("a server that crashes is started again", async () => {
    process.kill(Number(editor.read("pid")), "SIGKILL");
    await expect.poll(() => editor.starts.length).toBe(2);
    await expect(status).toHaveText("gradlint: running");
  });
});
