/** Starts and stops `gradlint server`, and passes the editor's settings to it. */

import { homedir } from "node:os";
import { isDeepStrictEqual } from "node:util";

import { commands, env, type LogOutputChannel, window, workspace } from "vscode";
import {
  DidChangeConfigurationNotification,
  type LanguageClient,
} from "vscode-languageclient/node";

import { Client } from "./client";
import { locate, type Located } from "./locate";
import { withLinkToRule } from "./manual";
import { withoutNotebookActions } from "./notebooks";
import { CellProblems } from "./problems";
import type { Status } from "./status";

const SCHEMES = ["file", "untitled", "vscode-notebook-cell"];

export class Server {
  private client: LanguageClient | undefined;
  private problems: CellProblems | undefined;
  private located: Located | undefined;
  private queue = Promise.resolve();

  constructor(
    private readonly log: LogOutputChannel,
    private readonly status: Status,
  ) {}

  restart(): Promise<void> {
    return this.inTurn(async () => this.replace(await locate()));
  }

  /** Restarts only if the search now ends elsewhere. */
  locateAgain(): Promise<void> {
    return this.inTurn(async () => {
      const located = await locate();
      if (!isDeepStrictEqual(located, this.located)) await this.replace(located);
    });
  }

  stop(): Promise<void> {
    return this.inTurn(() => this.disconnect());
  }

  sendSettings(): Promise<void> {
    return this.inTurn(async () => {
      const params = { settings: { gradlint: settings() } };
      await this.client?.sendNotification(DidChangeConfigurationNotification.type, params);
    });
  }

  /** Waits for a start that is under way. */
  async running(): Promise<LanguageClient | undefined> {
    await this.queue;
    return this.client?.isRunning() ? this.client : undefined;
  }

  /** Tries a start if no server is running. */
  async connected(): Promise<LanguageClient | undefined> {
    if (!(await this.running())) await this.restart();
    return this.client;
  }

  /** Events come in bursts, and two starts at once would leave a server behind. */
  private inTurn(job: () => Promise<void>): Promise<void> {
    return (this.queue = this.queue.then(job).catch((error: unknown) => {
      this.log.error(String(error));
    }));
  }

  private async replace(located: Located): Promise<void> {
    await this.disconnect();
    this.located = located;
    if ("problem" in located) {
      this.log.warn(located.problem);
      this.status.show("off", located.problem);
      void advise(located.problem);
      return;
    }
    this.log.info(`Starting ${located.program}`);
    this.status.show("starting", located.program);
    // Shims such as pyenv's let a file in the working directory choose the program.
    const options = workspace.isTrusted ? {} : { cwd: homedir() };
    this.problems = new CellProblems();
    const client: Client = new Client(
      { command: located.program, args: ["server"], options },
      {
        documentSelector: SCHEMES.map((scheme) => ({ scheme, language: "python" })),
        initializationOptions: settings,
        middleware: { ...withoutNotebookActions, ...withLinkToRule, ...this.problems.middleware },
        outputChannel: this.log,
      },
      () => void this.fail(client, `${located.program} keeps stopping.`),
    );
    try {
      await client.start();
    } catch {
      await this.fail(client, `${located.program} did not start.`);
      return;
    }
    this.client = client;
    this.status.show("running", located.program);
  }

  private async fail(client: Client, summary: string): Promise<void> {
    // A notification would turn `[text](command:...)` into a link.
    const problem = `${summary} ${await client.lastWords()}`.replaceAll("](", "] (");
    this.status.show("failed", problem);
    void advise(problem, "Show Log");
  }

  private async disconnect(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    this.problems?.dispose();
    // A server that does not answer in time is killed, and must not hold up the next.
    await client?.dispose().catch((error: unknown) => {
      this.log.warn(String(error));
    });
  }
}

/** Null leaves a setting to the project. The server asks for each folder's settings itself. */
function settings(): Record<string, unknown> {
  const section = workspace.getConfiguration("gradlint");
  return { strict: section.get("strict"), "fix-style": section.get("fix-style") };
}

async function advise(problem: string, ...more: string[]): Promise<void> {
  const choice = await window.showWarningMessage(problem, "Try Again", "Open Setting", ...more);
  if (choice === "Show Log") await commands.executeCommand("gradlint.showLog");
  if (choice === "Try Again") await commands.executeCommand("gradlint.restart");
  if (choice === "Open Setting") {
    await commands.executeCommand(settingsCommand(), { query: "@id:gradlint.path" });
  }
}

/** The user's own settings hide a path that belongs to a remote machine, or that is overridden. */
function settingsCommand(): string {
  const { workspaceValue } = workspace.getConfiguration("gradlint").inspect("path") ?? {};
  const scope = workspaceValue ? "Workspace" : env.remoteName ? "Remote" : "";
  return `workbench.action.open${scope}Settings`;
}
