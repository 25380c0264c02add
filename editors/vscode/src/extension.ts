/** Connects VS Code's events and commands to the language server. */

import { commands, type ExtensionContext, languages, window, workspace } from "vscode";

import { Answers } from "./answers";
import { OPEN_RULE } from "./manual";
import { FIX_ALL, NotebookFixer } from "./notebooks";
import { onEnvironmentChange } from "./python";
import { Server } from "./server";
import { Status } from "./status";

let running: Server | undefined;

export function activate(context: ExtensionContext): void {
  const log = window.createOutputChannel("gradlint", { log: true });
  const status = new Status();
  const server = (running = new Server(log, status));
  const answers = new Answers(server);
  context.subscriptions.push(
    log,
    status,
    languages.registerCodeActionsProvider(
      { scheme: "vscode-notebook-cell" },
      new NotebookFixer(() => server.running()),
      { providedCodeActionKinds: [FIX_ALL] },
    ),
    workspace.registerTextDocumentContentProvider(Answers.scheme, answers),
    commands.registerCommand("gradlint.explainLine", () => answers.explainLine()),
    commands.registerCommand("gradlint.openProof", () => answers.openProof()),
    commands.registerCommand(OPEN_RULE, (name: string) => answers.openRule(name)),
    commands.registerCommand("gradlint.showLog", () => {
      log.show(true);
    }),
    commands.registerCommand("gradlint.restart", () => server.restart()),
    workspace.onDidGrantWorkspaceTrust(() => server.locateAgain()),
    workspace.onDidChangeWorkspaceFolders(() => server.locateAgain()),
    workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("gradlint.path")) await server.locateAgain();
      if (change.affectsConfiguration("gradlint")) await server.sendSettings();
    }),
    onEnvironmentChange(() => void server.locateAgain()),
  );
  void server.restart();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
