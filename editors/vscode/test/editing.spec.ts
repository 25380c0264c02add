import { expect } from "@playwright/test";

import { test } from "./editor";
import { ONLY_STRICT, PENALTY } from "./samples";

test.beforeEach(({ editor }) => {
  editor.install("bin");
});

test("a finding in a file is shown, explained, proved and fixed", async ({ editor, page }) => {
  editor.write("project/loss.py", PENALTY);
  await editor.launch({ path: ["bin"] });
  await editor.open("loss.py");
  await editor.expectProblems(1);
  await editor.point("sqrt");

  await test.step("the hover is short, and links to the manual page", async () => {
    await editor.run("Show or Focus Hover");
    const hover = page.locator(".monaco-hover:visible:not(.workbench-hover)");
    await expect(hover).toContainText("gradlint(GRD101)");
    await expect(hover).toContainText("loss.py(7, ");
    await expect(hover).toContainText("sqrt-at-zero");
    await page.screenshot({ path: test.info().outputPath("hover.png") });
    const lineHeight = (await editor.code.locator(".view-line").first().boundingBox())?.height ?? 0;
    const height = await hover.locator(".monaco-hover-content").evaluate((it) => it.scrollHeight);
    expect(height / lineHeight).toBeLessThan(10);
    await hover.getByText("Example and fix").click();
    await expect(editor.code.last()).toContainText("Why it matters");
    await editor.point("mean");
  });

  await test.step("the line is explained", async () => {
    await editor.run("gradlint: Explain This Line");
    await expect(page.getByRole("tab", { name: "Explanation" })).toBeVisible();
    await expect(editor.code.last()).toContainText("loss.py:8:14");
    const lines = editor.code.last().locator(".view-line > span");
    const ends = await lines.evaluateAll((all) => all.map((it) => it.getBoundingClientRect().right));
    expect(Math.max(...ends), "it wraps").toBeLessThan(page.viewportSize()?.width ?? 0);
  });

  await test.step("the proof opens", async () => {
    await editor.run("gradlint: Open the Proof of This Finding");
    await expect(page.getByRole("tab", { name: "Untitled-1" })).toBeVisible();
    await expect(editor.code.last()).toContainText("loss.py:8:14");
    await page.screenshot({ path: test.info().outputPath("proof.png") });
    await editor.run("View: Revert and Close Editor");
    await editor.run("View: Close Editor");
    await expect(editor.code).toHaveCount(1);
  });

  await test.step("the server restarts", async () => {
    await editor.run("gradlint: Restart the Server");
    await expect.poll(() => editor.starts).toEqual(["bin", "bin"]);
    await editor.expectProblems(1);
  });

  await test.step("each form of the fix is offered, and one is applied", async () => {
    await editor.point("sqrt");
    const fixes = await editor.quickFixes();
    await expect(fixes).toContainText(["Add an epsilon", "exact style", "Ignore", "Declare"]);
    await page.screenshot({ path: test.info().outputPath("fixes.png") });
    await page.keyboard.press("Enter");
    await editor.expectProblems(0);
    await editor.save();
    await expect.poll(() => editor.read("project/loss.py")).toContain("sqrt(squares + 1e-12)");
  });
});

test("the settings take effect at once, and saving fixes all", async ({ editor }) => {
  const onSave = { "editor.codeActionsOnSave": { "source.fixAll.gradlint": "explicit" } };
  editor.configure({ "gradlint.strict": true });
  editor.write("project/loss.py", PENALTY + ONLY_STRICT);
  await editor.launch({ path: ["bin"] });
  await editor.open("loss.py");
  await editor.expectProblems(1, 1);

  editor.write("project/.vscode/settings.json", {
    ...onSave,
    "gradlint.strict": false,
    "gradlint.fix-style": "exact",
  });
  await editor.expectProblems(1);
  await editor.point("sqrt");
  await editor.save();
  await expect.poll(() => editor.read("project/loss.py")).toContain("torch.where(");
  expect(editor.read("project/loss.py")).toContain(ONLY_STRICT);
  expect(editor.starts).toEqual(["bin"]);
});
