/** Lets a notebook that starts with text be fixed on saving: VS Code asks only its first cell. */

import { type CodeAction, CodeActionKind, commands, type Disposable } from "vscode";
import { languages, Range, type TextDocument, workspace } from "vscode";

const FIX_ALL = CodeActionKind.Notebook.append("source.fixAll.gradlint");

export function forwardFixAll(): Disposable {
  return languages.registerCodeActionsProvider(
    { scheme: "vscode-notebook-cell" },
    {
      provideCodeActions: (cell, _, { only }) =>
        cell.languageId !== "python" && only?.contains(FIX_ALL) ? fixAll(cell) : [],
    },
    { providedCodeActionKinds: [FIX_ALL] },
  );
}

async function fixAll(cell: TextDocument): Promise<CodeAction[]> {
  const code = workspace.notebookDocuments
    .map((notebook) => notebook.getCells().map((each) => each.document))
    .find((cells) => cells.includes(cell))
    ?.find((each) => each.languageId === "python");
  if (!code) return [];
  const where = [code.uri, new Range(0, 0, 0, 0), FIX_ALL.value];
  return commands.executeCommand<CodeAction[]>("vscode.executeCodeActionProvider", ...where);
}
