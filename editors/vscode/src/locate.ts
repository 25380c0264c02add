/** Finds the gradlint program: by the setting, in an environment, or on the PATH. */

import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, isAbsolute, join, resolve } from "node:path";

import { Uri, workspace } from "vscode";
import which from "which";

import { scriptFolders } from "./python";

export type Located = { program: string } | { problem: string };

interface PathSetting {
  setting: string;
  /** The folder that it is relative to. */
  root: string;
}

const INSTALL =
  "gradlint was not found in the selected Python environment, in `.venv` or on the PATH. " +
  "Install it with `pip install .` in a clone of its repository, or set `gradlint.path`. " +
  "The `gradlint` on PyPI is someone else's package.";
const UNTRUSTED = " Until you trust this workspace, no program inside it is run.";

export async function locate(): Promise<Located> {
  const named = pathSettings();
  const candidates = named.length
    ? named.flatMap(namedBy)
    : [...(await scriptFolders()), ...venvFolders(), ...pathFolders()].map((folder) =>
        join(folder, "gradlint"),
      );
  for (const candidate of candidates) {
    const program = await which(candidate, { nothrow: true });
    if (program && mayRun(program)) return { program };
  }
  const setting = named[0]?.setting;
  const problem = setting ? `\`gradlint.path\` is "${setting}", which cannot be run.` : INSTALL;
  return { problem: workspace.isTrusted ? problem : problem + UNTRUSTED };
}

/** One server serves the window. A folder's own setting comes before one that all folders share. */
function pathSettings(): PathSetting[] {
  const own: PathSetting[] = [];
  const shared: PathSetting[] = [];
  for (const folder of workspace.workspaceFolders ?? [undefined]) {
    // While a workspace is untrusted, VS Code leaves its value out: the manifest restricts it.
    const setting = workspace.getConfiguration("gradlint", folder).get<string>("path");
    const isShared = setting === workspace.getConfiguration("gradlint").get<string>("path");
    if (setting) (isShared ? shared : own).push({ setting, root: folder?.uri.fsPath ?? homedir() });
  }
  return own.length ? own : shared;
}

function namedBy({ setting, root }: PathSetting): string[] {
  if (basename(setting) === setting) return pathFolders().map((folder) => join(folder, setting));
  const path = setting.replace(/^~(?=[\\/])/, homedir).replace("${workspaceFolder}", () => root);
  return [resolve(root, path)];
}

function venvFolders(): string[] {
  const roots = (workspace.workspaceFolders ?? []).map((folder) => folder.uri.fsPath);
  return roots.flatMap((root) => ["bin", "Scripts"].map((name) => join(root, ".venv", name)));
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
