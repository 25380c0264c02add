/** Asks the server about the place of the cursor, and shows its answer beside the code. */

import {
  EventEmitter,
  type TextDocumentContentProvider,
  Uri,
  ViewColumn,
  window,
  workspace,
} from "vscode";
import { ExecuteCommandRequest } from "vscode-languageclient/node";

import type { Server } from "./server";

export class Answers implements TextDocumentContentProvider {
  static readonly scheme = "gradlint";
  private readonly uri = Uri.from({ scheme: Answers.scheme, path: "/Explanation" });
  private readonly changed = new EventEmitter<Uri>();
  readonly onDidChange = this.changed.event;
  private explanation = "";

  constructor(private readonly server: Server) {}

  provideTextDocumentContent(): string {
    return this.explanation;
  }

  /** One read-only tab is used again, and the cursor stays in the code. */
  async explainLine(): Promise<void> {
    const text = await this.ask("gradlint.explain");
    if (text === undefined) return;
    this.explanation = text;
    this.changed.fire(this.uri);
    await window.showTextDocument(this.uri, { viewColumn: ViewColumn.Beside, preserveFocus: true });
  }

  /** The script is an unsaved file, for the user to keep or run. */
  async openProof(): Promise<void> {
    const content = await this.ask("gradlint.prove");
    if (content === undefined) return;
    const script = await workspace.openTextDocument({ language: "python", content });
    await window.showTextDocument(script, ViewColumn.Beside);
  }

  /** Where there is no answer, the server itself tells the user why. */
  private async ask(command: string): Promise<string | undefined> {
    const editor = window.activeTextEditor;
    if (!editor) {
      void window.showInformationMessage("gradlint: Put the cursor in a Python file or cell.");
      return undefined;
    }
    const client = await this.server.connected();
    const place = client?.code2ProtocolConverter.asTextDocumentPositionParams(
      editor.document,
      editor.selection.active,
    );
    const params = { command, arguments: [place] };
    const answer: unknown = await client?.sendRequest(ExecuteCommandRequest.type, params);
    return typeof answer === "string" ? answer : undefined;
  }
}
