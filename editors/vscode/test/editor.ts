/** What a user does in VS Code's window, and the files around it. */

import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";

import { test as base, expect, type Locator, type Page } from "@playwright/test";

import { type CodeServer, type Launch, startCodeServer, USER_SETTINGS } from "./code-server";

const GRADLINT = process.env.GRADLINT ?? resolve(__dirname, "../../../.venv/bin/gradlint");
const QUIET = {
  "chat.disableAIFeatures": true,
  "editor.cursorBlinking": "solid",
  "editor.minimap.enabled": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  "python.experiments.enabled": false,
  "python.languageServer": "None",
  "security.workspace.trust.startupPrompt": "never",
  "telemetry.telemetryLevel": "off",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

/** Paths are relative to a new home folder, in which `project` is the workspace. */
export class Editor {
  readonly home = mkdtempSync(join(tmpdir(), "gradlint-"));
  private server: CodeServer | undefined;

  constructor(readonly page: Page) {
    this.configure({});
  }

  write(path: string, content: string | object, mode?: number): void {
    mkdirSync(dirname(join(this.home, path)), { recursive: true });
    const text = typeof content === "string" ? content : JSON.stringify(content);
    writeFileSync(join(this.home, path), text, { mode });
  }

  read(path: string): string {
    return existsSync(join(this.home, path)) ? readFileSync(join(this.home, path), "utf8") : "";
  }

  configure(settings: object): void {
    this.write(USER_SETTINGS, { ...QUIET, ...settings });
  }

  /** Puts a launcher of the real gradlint in a folder. Each start adds that folder to `starts`. */
  install(folder: string): void {
    const lines = [
      "#!/bin/sh",
      `echo ${folder} >> "$HOME/starts"`,
      'echo $$ > "$HOME/pid"',
      `exec "${GRADLINT}" "$@"`,
    ];
    this.write(join(folder, "gradlint"), lines.join("\n"), 0o755);
  }

  get starts(): string[] {
    return this.read("starts").split("\n").slice(0, -1);
  }

  async launch(launch: Launch): Promise<void> {
    this.server = await startCodeServer(this.home, launch);
    let query = `folder=${join(this.home, "project")}`;
    if (launch.folders) {
      this.write("all.code-workspace", { folders: launch.folders.map((path) => ({ path })) });
      query = `workspace=${join(this.home, "all.code-workspace")}`;
    }
    await this.page.goto(`${this.server.url}?${query}`);
    await this.workbenchStarted();
    await this.extensionsLoaded();
  }

  /** VS Code starts parts of itself when idle, and one of them cancels a pending fix on save. */
  private async workbenchStarted(): Promise<void> {
    const lastPhase = "code/didCreateWorkbenchContributions/4";
    await this.page.waitForFunction((mark) => performance.getEntriesByName(mark).length, lastPhase, {
      polling: 500,
      timeout: 120_000,
    });
  }

  /** A notebook that is opened any earlier is shown as JSON. */
  private async extensionsLoaded(): Promise<void> {
    await expect(this.page.locator(".explorer-folders-view")).toBeVisible();
    await this.offered("gradlint: Restart the Server");
    await this.page.keyboard.press("Escape");
  }

  /** An open palette does not learn of new commands, so it is opened again until it has this one. */
  private async offered(command: string): Promise<Locator> {
    const palette = this.page.locator(".quick-input-widget");
    const entry = palette.getByText(command, { exact: true }).first();
    await expect(async () => {
      if (await palette.isVisible()) await this.page.keyboard.press("Escape");
      await this.page.keyboard.press("F1");
      await palette.locator("input[type=text]").fill(`>${command}`, { timeout: 10_000 });
      await expect(entry).toBeVisible({ timeout: 3000 });
    }).toPass({ timeout: 90_000 });
    return entry;
  }

  async close(): Promise<void> {
    await this.server?.stop();
    rmSync(this.home, { recursive: true, maxRetries: 5 });
  }

  async open(name: string): Promise<void> {
    await this.page.locator(".explorer-folders-view").getByText(name, { exact: true }).dblclick();
    await expect(this.page.getByRole("tab", { name, selected: true })).toBeVisible();
  }

  async run(command: string): Promise<void> {
    await (await this.offered(command)).click();
  }

  /** Puts the cursor in a word. A locator's click may scroll the editor, and then misses. */
  async point(word: string): Promise<void> {
    const target = this.code.getByText(word).first();
    const cursor = this.page.locator(".monaco-editor.focused .cursor").first();
    await expect(async () => {
      const { x, y } = await middleOf(target);
      await this.page.mouse.click(x, y);
      const distance = async () => Math.abs((await middleOf(cursor)).y - y);
      await expect.poll(distance, { timeout: 3000 }).toBeLessThan(5);
    }).toPass({ timeout: 60_000 });
  }

  /** Opens the quick fixes at the cursor. */
  async quickFixes(): Promise<Locator> {
    const entries = this.page.locator(".action-widget .monaco-list-row.action");
    // VS Code drops the request if the diagnostics or the cursor change meanwhile.
    await expect(async () => {
      if (!(await entries.count())) await this.page.keyboard.press("Control+Period");
      await expect(entries.first()).toBeVisible({ timeout: 5000 });
    }).toPass({ timeout: 60_000 });
    return entries;
  }

  async save(): Promise<void> {
    await this.page.keyboard.press("Control+s");
  }

  /** Saves with the server paused until VS Code tells the user that it is waiting. */
  async saveSlowly(meanwhile?: () => Promise<void>): Promise<void> {
    const server = Number(this.read("pid"));
    process.kill(server, "SIGSTOP");
    await this.save();
    await expect(this.notification("gradlint: apply all safe fixes")).toBeVisible();
    await meanwhile?.();
    process.kill(server, "SIGCONT");
  }

  /** Waits for the status bar's counts. It shows that of the infos only when there are some. */
  async expectProblems(warnings: number, infos?: number): Promise<void> {
    const counts = [0, warnings, infos].join(" ");
    await expect(this.page.locator('[id="status.problems"]')).toHaveText(counts);
  }

  get code(): Locator {
    return this.page.locator(":is(.part.editor, .notebookOverlay) .view-lines:visible");
  }

  get unsavedTabs(): Locator {
    return this.page.locator(".tab.dirty");
  }

  notification(text: string): Locator {
    return this.page.locator(".notification-toast", { hasText: text });
  }
}

async function middleOf(element: Locator): Promise<{ x: number; y: number }> {
  const box = await element.boundingBox({ timeout: 3000 });
  if (!box) throw new Error("the element is not drawn");
  return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
}

export const test = base.extend<{ editor: Editor }>({
  editor: async ({ page }, use) => {
    const editor = new Editor(page);
    await use(editor);
    await page.screenshot({ path: test.info().outputPath("last.png") });
    await editor.close();
  },
});
