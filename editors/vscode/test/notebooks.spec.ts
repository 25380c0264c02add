import { expect } from "@playwright/test";

import { type Editor, test } from "./editor";
import { notebook, PENALTY, TEXT } from "./samples";

const PATH = "project/train.ipynb";
const FIXED = PENALTY.replace("sqrt(squares)", "sqrt(squares + 1e-12)");

async function open(editor: Editor, content: object): Promise<void> {
  editor.install("bin");
  editor.configure({ "notebook.codeActionsOnSave": { "notebook.source.fixAll": "explicit" } });
  editor.write(PATH, content);
  await editor.launch({ path: ["bin"] });
  await editor.open("train.ipynb");
}

/** Polls the file, which is empty for a moment while it is written. */
async function expectLastCell(editor: Editor, text: string): Promise<void> {
  await expect(() => {
    const { cells } = JSON.parse(editor.read(PATH)) as { cells: { source: string[] }[] };
    expect(cells.at(-1)?.source.join("")).toBe(text);
  }).toPass({ timeout: 60_000 });
}

test("cells are fixed one by one, and all on saving", async ({ editor, page }) => {
  const penalty = PENALTY.replace("import torch", "").trim();
  const second = penalty.replace("gradient_penalty", "second").replaceAll("squares", "sums");
  await open(editor, notebook(TEXT, "%matplotlib inline\nimport torch", penalty, second));
  await editor.expectProblems(2);

  await editor.point("sqrt");
  await expect(await editor.quickFixes()).toContainText(["Add an epsilon"]);
  await page.screenshot({ path: test.info().outputPath("fixes.png") });
  await page.keyboard.press("Enter");
  await editor.expectProblems(1);
  await expect(editor.code.filter({ hasText: "sqrt(squares + 1e-12)" })).toBeVisible();

  await editor.save();
  await expect.poll(() => editor.read(PATH)).toContain("sqrt(sums + 1e-12)");
  await editor.expectProblems(0);

  await editor.point("sqrt");
  await editor.run("gradlint: Explain This Line");
  await expect(editor.code.filter({ hasText: "train.ipynb:cell 3:5:14" })).toContainText("silent");
});

test("code far below the text is fixed on saving", async ({ editor }) => {
  await open(editor, notebook(...Array<object>(100).fill(TEXT), PENALTY));
  await editor.expectProblems(1);
  await expect(editor.code).toHaveCount(0);
  await editor.save();
  await expectLastCell(editor, FIXED);
});

test("the first save waits for a slow server", async ({ editor }) => {
  await open(editor, notebook(TEXT, PENALTY));
  await editor.expectProblems(1);
  await editor.point("sqrt");
  await editor.saveSlowly();
  await expectLastCell(editor, FIXED);
});

test("a cell that is edited during a save is left for the next", async ({ editor, page }) => {
  await open(editor, notebook("import os", PENALTY));
  await editor.expectProblems(1);
  await editor.point("sqrt");
  await editor.saveSlowly(async () => {
    await page.keyboard.press("Home");
    await page.keyboard.type("# moved\n");
    await expect(editor.code.last()).toContainText("# moved");
    await expect(editor.unsavedTabs).toHaveCount(1);
  });
  const moved = (text: string) => text.replace("    return", "    # moved\n    return");
  await expectLastCell(editor, moved(PENALTY));
  // The file is written before the save ends, and until then VS Code ignores another.
  await expect(editor.unsavedTabs).toHaveCount(0);

  await editor.save();
  await expectLastCell(editor, moved(FIXED));
});
