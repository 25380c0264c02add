/** A language client that tells why gradlint ended in gradlint's own words. */

import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

import {
  CloseAction,
  ErrorAction,
  type Executable,
  LanguageClient,
  type LanguageClientOptions,
} from "vscode-languageclient/node";

const MOST_RESTARTS = 4;
const WAIT_FOR_LAST_WORDS_MS = 2000;

export class Client extends LanguageClient {
  private readonly stderr: { lastLine: string; closed: Promise<unknown> };

  /** `onEnd` is called if a server that did start keeps crashing. */
  constructor(server: Executable, options: LanguageClientOptions, onEnd: () => void) {
    const stderr = { lastLine: "", closed: Promise.resolve<unknown>(undefined) };
    let restarts = 0;
    super("gradlint", server, {
      ...options,
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue }),
        closed: () => {
          const hasRun = this.initializeResult !== undefined;
          if (hasRun && restarts++ < MOST_RESTARTS) {
            return { action: CloseAction.Restart, handled: true };
          }
          if (hasRun) onEnd();
          return { action: CloseAction.DoNotRestart };
        },
      },
      stdioOptions: {
        stdout: () => undefined,
        stderr: (input, log) => {
          const lines = createInterface({ input }).on("line", (line) => {
            log.error(line);
            stderr.lastLine = line.trim() || stderr.lastLine;
          });
          stderr.closed = once(lines, "close");
        },
      },
    });
    this.stderr = stderr;
  }

  /** The library's errors, such as EPIPE, name only the effect. They go to the log alone. */
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }

  /** The last line of a Python traceback names its cause. */
  async lastWords(): Promise<string> {
    await Promise.race([this.stderr.closed, setTimeout(WAIT_FOR_LAST_WORDS_MS)]);
    return this.stderr.lastLine;
  }
}
