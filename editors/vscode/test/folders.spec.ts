import { expect } from "@playwright/test";

import { test } from "./editor";
import { ONLY_STRICT, PENALTY } from "./samples";

test("each of several folders has its own settings, wherever it lies", async ({ editor }) => {
  editor.install("bin");
  editor.install("dist/second/tools");
  editor.write("first/lenient.py", PENALTY + ONLY_STRICT);
  editor.write("dist/second/strict.py", PENALTY + ONLY_STRICT);
  editor.write("dist/second/.vscode/settings.json", {
    "gradlint.strict": true,
    "gradlint.path": "${workspaceFolder}/tools/gradlint",
  });
  await editor.launch({ path: ["bin"], folders: ["first", "dist/second"] });
  await editor.open("lenient.py");
  await editor.expectProblems(1);
  await editor.open("strict.py");
  await editor.expectProblems(2, 1);
  expect(editor.starts).toEqual(["dist/second/tools"]);

  editor.write("first/.vscode/settings.json", { "gradlint.strict": true });
  await editor.expectProblems(2, 2);
  await expect(editor.notification("gradlint")).toHaveCount(0);
});
