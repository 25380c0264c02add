/** Asks the server about the place of the cursor, and shows its answer beside the code. */

import {
  EventEmitter,
  languages,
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
  private readonly changed = new EventEmitter<Uri>();
  readonly onDidChange = this.changed.event;
  private readonly texts = new Map<string, string>();

  constructor(private readonly server: Server) {}

  provideTextDocumentContent(uri: Uri): string {
    return this.texts.get(uri.path) ?? "";
  }

  /** One read-only tab is used again, and the cursor stays in the code. */
  async explainLine(): Promise<void> {
    const text = await this.ask("gradlint.explain");
    if (text !== undefined) await this.show("/Explanation", text, "gradlint-explanation");
  }

  async openRule(name: string): Promise<void> {
    const client = await this.server.connected();
    const params = { command: "gradlint.rule", arguments: [name] };
    const page: unknown = await client?.sendRequest(ExecuteCommandRequest.type, params);
    if (typeof page === "string") await this.show(`/${name}.md`, page, "markdown");
  }

  /** The language decides that long lines wrap. */
  private async show(path: string, text: string, language: string): Promise<void> {
    const uri = Uri.from({ scheme: Answers.scheme, path });
    this.texts.set(path, text);
    this.changed.fire(uri);
    await languages.setTextDocumentLanguage(await workspace.openTextDocument(uri), language);
    await window.showTextDocument(uri, { viewColumn: ViewColumn.Beside, preserveFocus: true });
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
