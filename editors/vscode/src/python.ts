/** The environment that is selected in Microsoft's Python extension, where that is installed. */

import { dirname, join } from "node:path";

import { PVSC_EXTENSION_ID, PythonExtension } from "@vscode/python-extension";
import { Disposable, extensions, workspace } from "vscode";

async function environments(): Promise<PythonExtension["environments"] | undefined> {
  // The workspace can select an environment, and asking about one runs its interpreter.
  if (!workspace.isTrusted || !extensions.getExtension(PVSC_EXTENSION_ID)) return undefined;
  // VS Code itself reports an extension that fails to activate.
  const api = await PythonExtension.api().catch(() => undefined);
  return api?.environments;
}

/** Returns where pip puts the programs of the environment that each open folder has selected. */
export async function scriptFolders(): Promise<string[]> {
  const api = await environments();
  const found: string[] = [];
  for (const folder of workspace.workspaceFolders ?? [undefined]) {
    const selected = api?.getActiveEnvironmentPath(folder);
    const resolved = selected && (await api?.resolveEnvironment(selected).catch(() => undefined));
    const python = resolved?.executable.uri?.fsPath;
    // On Windows, only a venv has its interpreter among its scripts.
    if (python) found.push(dirname(python), join(dirname(python), "Scripts"));
  }
  return found;
}

export function onEnvironmentChange(listener: () => void): Disposable {
  let selection: Disposable | undefined;
  const subscribe = async () => {
    const api = await environments();
    selection ??= api?.onDidChangeActiveEnvironmentPath(listener);
  };
  void subscribe();
  return Disposable.from(
    workspace.onDidGrantWorkspaceTrust(subscribe),
    extensions.onDidChange(subscribe),
    new Disposable(() => void selection?.dispose()),
  );
}
