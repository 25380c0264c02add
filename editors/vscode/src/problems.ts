/**
 * Shows a notebook's problems only while it has a tab. VS Code keeps a notebook loaded after its tab
 * is closed, even once the file is deleted, so the server never hears that it has gone.
 */

import { type Disposable, Uri, window, workspace } from "vscode";
import type { Middleware } from "vscode-languageclient/node";

export class CellProblems implements Disposable {
  /** For each cell with problems, a function that shows or hides them. */
  private readonly updates = new Map<string, () => void>();
  private readonly listener = window.tabGroups.onDidChangeTabs(({ opened, closed }) => {
    if (opened.length || closed.length) for (const update of this.updates.values()) update();
  });

  readonly middleware: Middleware = {
    handleDiagnostics: (uri, diagnostics, next) => {
      const update = () => {
        next(uri, isInClosedNotebook(uri) ? [] : diagnostics);
      };
      if (diagnostics.length && uri.scheme === "vscode-notebook-cell") {
        this.updates.set(uri.toString(), update);
      } else {
        this.updates.delete(uri.toString());
      }
      update();
    },
  };

  dispose(): void {
    this.listener.dispose();
  }
}

function isInClosedNotebook(cell: Uri): boolean {
  const notebook = workspace.notebookDocuments.find((each) =>
    each.getCells().some(({ document }) => document.uri.toString() === cell.toString()),
  );
  return notebook !== undefined && !urisInTabs().includes(notebook.uri.toString());
}

/** Notebooks, their diffs and the interactive window each have a class of tab of their own. */
function urisInTabs(): string[] {
  return window.tabGroups.all
    .flatMap((group) => group.tabs)
    .flatMap(({ input }) => {
      const { uri, modified } = (input ?? {}) as { uri?: unknown; modified?: unknown };
      return [uri, modified].filter((each) => each instanceof Uri).map(String);
    });
}
