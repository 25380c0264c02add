import { execFileSync } from "node:child_process";
import { join } from "node:path";

import { expect } from "@playwright/test";

import { test } from "./editor";
import { PENALTY } from "./samples";

test.beforeEach(({ editor }) => {
  editor.write("project/loss.py", PENALTY);
});

test("without a gradlint it says how to install one", async ({ editor }) => {
  await editor.launch({ path: ["bin"] });
  await editor.open("loss.py");
  const advice = editor.notification("pip install .");
  await expect(advice).toBeVisible();
  editor.install("bin");
  await advice.getByRole("button", { name: "Try Again" }).click();
  await editor.expectProblems(1);

  editor.write("project/.vscode/settings.json", { "gradlint.path": "~/gone/gradlint" });
  await expect(editor.notification('"~/gone/gradlint", which cannot be run')).toBeVisible();
  await editor.expectProblems(0);
});

test("the setting goes before the environment, and that before the PATH", async ({ editor }) => {
  for (const name of ["first", "second"]) {
    execFileSync("python3", ["-m", "venv", "--without-pip", join(editor.home, name)]);
  }
  for (const folder of ["bin", "first/bin", "second/bin", "project/tools"]) editor.install(folder);
  const select = (name: string, more?: object) => {
    editor.write("project/.vscode/settings.json", {
      "python.defaultInterpreterPath": join(editor.home, name, "bin/python"),
      ...more,
    });
  };
  select("first");
  await editor.launch({ path: ["bin"], withPython: true });
  await editor.open("loss.py");
  await editor.expectProblems(1);
  expect(editor.starts).toEqual(["first/bin"]);

  select("second");
  await expect.poll(() => editor.starts.at(-1)).toBe("second/bin");
  select("second", { "gradlint.path": "${workspaceFolder}/tools/gradlint" });
  await expect.poll(() => editor.starts.at(-1)).toBe("project/tools");
  await editor.expectProblems(1);
});

test("what a workspace names or holds runs only once it is trusted", async ({ editor, page }) => {
  for (const folder of ["bin", "named", "project/bin"]) editor.install(folder);
  editor.write("project/.vscode/settings.json", { "gradlint.path": "~/named/gradlint" });
  await editor.launch({ path: ["project/bin", "bin"], asksForTrust: true });
  await editor.open("loss.py");
  await editor.expectProblems(1);
  expect(editor.starts).toEqual(["bin"]);

  await page.getByRole("banner", { name: "Restricted Mode" }).getByText("Manage").click();
  await page.getByRole("button", { name: /^Trust\b/ }).first().click();
  await expect.poll(() => editor.starts.at(-1)).toBe("named");
});
