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

/** Returns the folders in which pip puts the programs of the selected environment. */
export async function scriptFolders(): Promise<string[]> {
  const api = await environments();
  const selected = api?.getActiveEnvironmentPath(workspace.workspaceFolders?.[0]);
  const environment = selected && (await api?.resolveEnvironment(selected).catch(() => undefined));
  const python = environment?.executable.uri?.fsPath;
  // On Windows, only a venv has its interpreter among its scripts.
  return python ? [dirname(python), join(dirname(python), "Scripts")] : [];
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
