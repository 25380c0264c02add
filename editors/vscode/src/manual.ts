/** Turns the hover's pointer to `gradlint rule NAME` into a link that shows that page. */

import { MarkdownString } from "vscode";
import type { Middleware } from "vscode-languageclient/node";

export const OPEN_RULE = "gradlint.openRule";
const POINTER = /`gradlint rule ([a-z0-9-]+)` has an example and the fix\.$/;

export const withLinkToRule: Middleware = {
  async provideHover(document, position, token, next) {
    const hover = await next(document, position, token);
    for (const part of hover?.contents ?? []) {
      if (part instanceof MarkdownString) {
        part.value = part.value.replace(POINTER, link);
        part.isTrusted = { enabledCommands: [OPEN_RULE] };
      }
    }
    return hover;
  },
};

function link(_: string, name: string): string {
  return `[Example and fix](command:${OPEN_RULE}?${encodeURIComponent(JSON.stringify([name]))})`;
}
