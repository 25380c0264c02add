/** Applies a notebook's safe fixes on saving. VS Code asks only its first cell, often a text. */

import { type CancellationToken, CodeAction, type CodeActionProvider } from "vscode";
import { CodeActionKind, type TextDocument, workspace, type WorkspaceEdit } from "vscode";
import { CodeActionRequest, type LanguageClient } from "vscode-languageclient/node";
import { type Middleware, Range } from "vscode-languageclient/node";

export const FIX_ALL = CodeActionKind.Notebook.append("source.fixAll.gradlint");

/** Keeps the client from answering too, which would apply each fix twice. */
export const withoutNotebookActions: Middleware = {
  provideCodeActions: (document, range, context, token, next) =>
    context.only && CodeActionKind.Notebook.contains(context.only)
      ? []
      : next(document, range, context, token),
};

class FixAll extends CodeAction {
  constructor(readonly codeCell: TextDocument) {
    super("gradlint: apply all safe fixes", FIX_ALL);
  }
}

export class NotebookFixer implements CodeActionProvider<FixAll> {
  constructor(private readonly runningClient: () => Promise<LanguageClient | undefined>) {}

  /**
   * Must not wait: VS Code cancels this step when any extension registers a provider, and the
   * first save starts the Markdown extension, which does.
   */
  provideCodeActions(cell: TextDocument): FixAll[] {
    const codeCell = workspace.notebookDocuments
      .map((notebook) => notebook.getCells().map((each) => each.document))
      .find((cells) => cells.includes(cell))
      ?.find((each) => each.languageId === "python");
    return codeCell ? [new FixAll(codeCell)] : [];
  }

  async resolveCodeAction(action: FixAll, token: CancellationToken): Promise<FixAll> {
    const client = await this.runningClient();
    action.edit = client && (await safeFixes(client, action.codeCell, token));
    return action;
  }
}

/** Asks the server itself, as `vscode.executeCodeActionProvider` fails on a cell not yet drawn. */
async function safeFixes(
  client: LanguageClient,
  cell: TextDocument,
  token: CancellationToken,
): Promise<WorkspaceEdit | undefined> {
  const params = {
    textDocument: client.code2ProtocolConverter.asTextDocumentIdentifier(cell),
    range: Range.create(0, 0, 0, 0),
    context: { diagnostics: [], only: [FIX_ALL.value] },
  };
  const [action] = (await client.sendRequest(CodeActionRequest.type, params, token)) ?? [];
  const edit = action && "edit" in action ? action.edit : undefined;
  // The user may have typed on, and VS Code would put the fix on a line that has moved.
  if (!edit || !client.validateWorkspaceEdit(edit)) return undefined;
  return client.protocol2CodeConverter.asWorkspaceEdit(edit, token);
}
