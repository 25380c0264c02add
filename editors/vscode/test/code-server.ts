/** Runs a real VS Code on 127.0.0.1, with the built extension and a home folder of its own. */

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readdirSync, writeFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";

const TOOLS = resolve(__dirname, "../.tools");
const VSIX = resolve(__dirname, "../dist/gradlint.vsix");
const ENTRY = join(TOOLS, "vscode/share/code-server/out/node/entry.js");
const NODE = join(TOOLS, "vscode/bin/node");

export const USER_SETTINGS = "data/User/settings.json";

export interface Launch {
  /** Installs Microsoft's Python extension too. */
  withPython?: boolean;
  /** Leaves the workspace untrusted until the user trusts it. */
  asksForTrust?: boolean;
  /** Folders to put first on the PATH, relative to the home folder. */
  path?: string[];
  /** Folders to open together in place of `project`, relative to the home folder. */
  folders?: string[];
}

export interface CodeServer {
  url: string;
  stop(): Promise<void>;
}

export async function startCodeServer(home: string, launch: Launch): Promise<CodeServer> {
  const extensions = join(home, "extensions");
  const command = [ENTRY, "--user-data-dir", join(home, "data"), "--extensions-dir", extensions];
  const env = {
    HOME: home,
    PATH: [...(launch.path ?? []).map((it) => join(home, it)), ...systemPath()].join(delimiter),
    SHELL: "/bin/sh",
    EXTENSIONS_GALLERY: "{}",
  };
  // VS Code takes its PATH from a login shell, and Debian's /etc/profile resets that.
  writeFileSync(join(home, ".profile"), `export PATH='${env.PATH}'\n`);
  if (launch.withPython) copyPythonExtension(extensions);
  execFileSync(NODE, [...command, "--install-extension", VSIX], { env });

  command.push("--bind-addr=127.0.0.1:0", "--auth=none");
  command.push("--disable-telemetry", "--disable-update-check");
  if (!launch.asksForTrust) command.push("--disable-workspace-trust");
  // A group of its own, so that the extension host and the language server end with it.
  const child = spawn(NODE, command, { env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
  const exited = once(child, "exit");
  const stop = async () => {
    if (child.pid) process.kill(-child.pid, "SIGKILL");
    await exited;
  };
  for await (const line of createInterface(child.stdout)) {
    const url = /listening on (http:\S+)/.exec(line)?.[1];
    if (url) {
      child.stdout.resume();
      return { url, stop };
    }
  }
  throw new Error("code-server ended before it listened");
}

/** Without the folders that hold a gradlint, so that each test decides where there is one. */
function systemPath(): string[] {
  const folders = (process.env.PATH ?? "").split(delimiter);
  return folders.filter((folder) => !existsSync(join(folder, "gradlint")));
}

function copyPythonExtension(extensions: string): void {
  const source = join(TOOLS, "python/share/code-server/extensions");
  for (const name of readdirSync(source).filter((it) => it.startsWith("ms-python."))) {
    cpSync(join(source, name), join(extensions, name), { recursive: true });
  }
}
