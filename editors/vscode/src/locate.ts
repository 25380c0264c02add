/** Finds the gradlint program: by the setting, in the selected environment, or on the PATH. */

import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, isAbsolute, join, resolve } from "node:path";

import { Uri, workspace } from "vscode";
import which from "which";

import { scriptFolders } from "./python";

export type Located = { program: string } | { problem: string };

const INSTALL =
  "gradlint was not found in the selected Python environment or on the PATH. " +
  "Install it with `pip install .` in a clone of its repository, or set `gradlint.path`. " +
  "The `gradlint` on PyPI is someone else's package.";
const UNTRUSTED = " Until you trust this workspace, no program inside it is run.";

export async function locate(): Promise<Located> {
  // While a workspace is untrusted, VS Code leaves its value out: the manifest restricts it.
  const setting = workspace.getConfiguration("gradlint").get<string>("path");
  const candidates = setting
    ? namedBy(setting)
    : [...(await scriptFolders()), ...pathFolders()].map((folder) => join(folder, "gradlint"));
  for (const candidate of candidates) {
    const program = await which(candidate, { nothrow: true });
    if (program && mayRun(program)) return { program };
  }
  const problem = setting ? `\`gradlint.path\` is "${setting}", which cannot be run.` : INSTALL;
  return { problem: workspace.isTrusted ? problem : problem + UNTRUSTED };
}

function namedBy(setting: string): string[] {
  if (basename(setting) === setting) return pathFolders().map((folder) => join(folder, setting));
  const root = workspace.workspaceFolders?.[0]?.uri.fsPath ?? homedir();
  const path = setting.replace(/^~(?=[\\/])/, homedir).replace("${workspaceFolder}", () => root);
  return [resolve(root, path)];
}

function pathFolders(): string[] {
  // A relative entry, such as ".", would mean another folder to the server than it does here.
  return (process.env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
}

/** The user's own setting or PATH can lead into the workspace too, as `.venv/bin` does. */
function mayRun(program: string): boolean {
  const isOutside = (path: string) => !workspace.getWorkspaceFolder(Uri.file(path));
  return workspace.isTrusted || [program, realpathSync(program)].every(isOutside);
}
