/** The status bar's word on the server. No problems in the list mean something only if it runs. */

import { type Disposable, StatusBarAlignment, ThemeColor, window } from "vscode";

const ICONS = { starting: "loading~spin", running: "check", failed: "error", off: "circle-slash" };

export class Status implements Disposable {
  private readonly item = window.createStatusBarItem("status", StatusBarAlignment.Right);

  show(state: keyof typeof ICONS, detail: string): void {
    const isDown = state === "failed" || state === "off";
    this.item.name = "gradlint";
    this.item.text = `$(${ICONS[state]}) gradlint: ${state}`;
    this.item.tooltip = `${detail}\nClick to ${isDown ? "try again" : "see the log"}.`;
    this.item.command = isDown ? "gradlint.restart" : "gradlint.showLog";
    this.item.backgroundColor =
      state === "failed" ? new ThemeColor("statusBarItem.errorBackground") : undefined;
    this.item.show();
  }

  dispose(): void {
    this.item.dispose();
  }
}
