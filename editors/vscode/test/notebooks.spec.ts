import { expect } from "@playwright/test";

import { type Editor, test } from "./editor";
import { notebook, PENALTY, TEXT } from "./samples";

const PATH = "project/train.ipynb";
const FIXED = PENALTY.replace("sqrt(squares)", "sqrt(squares + 1e-12)");

async function open(editor: Editor, content: object, onSave = "notebook.source.fixAll") {
  editor.install("bin");
  editor.configure({ "notebook.codeActionsOnSave": { [onSave]: "explicit" } });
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
  await expect(editor.code.filter({ hasText: "train.ipynb:cell 3:5:14" })).toContainText(
    "not reported",
  );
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

test("cells are counted past a raw one, and lose their problems as they go", async ({ editor }) => {
  const raw = { cell_type: "raw", metadata: {}, source: "title: Training" };
  const norm = "import jax.numpy as jnp\nsize = lambda x: jnp.linalg.norm(x)";
  await open(editor, notebook(raw, norm, PENALTY));
  await editor.expectProblems(2);

  await editor.point("linalg");
  await editor.run("gradlint: Explain This Line");
  await expect(editor.code.filter({ hasText: "train.ipynb:cell 2:2:18" })).toBeVisible();
  await editor.run("View: Close Editors in Other Groups");

  await editor.point("linalg");
  await editor.run("Notebook: Change Cell to Markdown");
  await editor.expectProblems(1);
  await editor.point("sqrt");
  await editor.run("Notebook: Delete Cell");
  await editor.expectProblems(0);
});

test("fixing cell by cell on saving applies each fix once", async ({ editor }) => {
  const second = PENALTY.replace("gradient_penalty", "second");
  await open(editor, notebook(PENALTY, second), "source.fixAll");
  await editor.expectProblems(2);
  await editor.point("sqrt");
  await editor.save();
  await expectLastCell(editor, FIXED.replace("gradient_penalty", "second"));
  expect(editor.read(PATH).match(/1e-12/g)).toHaveLength(2);
});

test("a notebook has problems only while it has a tab and their cause", async ({ editor }) => {
  await open(editor, notebook(PENALTY));
  await editor.expectProblems(1);
  await editor.point("sqrt");
  await editor.run("View: Close Editor");
  await editor.expectProblems(0);
  await editor.open("train.ipynb");
  await editor.expectProblems(1);
  editor.write(PATH, notebook(FIXED));
  await editor.expectProblems(0);
});
