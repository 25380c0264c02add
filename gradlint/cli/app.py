"""The group of commands, and how the process starts and ends."""

from __future__ import annotations

import gc
import importlib
import os
import sys
from typing import Any, NoReturn

import click

from gradlint import __version__
from gradlint.cli.terminal import harmless, prepare_streams, print_error
from gradlint.collector import collect_seldom
from gradlint.settings import ConfigError

# Each is the click command of that name in the module of that name, imported when it is used.
COMMANDS = ("check", "explain", "prove", "rule", "run", "server")
_FAILED = 2
_INTERRUPTED = 130
_PIPE_CLOSED = 141


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(
            importlib.import_module(f"gradlint.cli.{cmd_name}"), cmd_name
        )
        return command

    def invoke(self, ctx: click.Context) -> Any:
        """Click would turn each of these into status 1, which means findings."""
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)
        except BrokenPipeError:
            _discard_output()
            ctx.exit(_PIPE_CLOSED)
        except click.UsageError as error:  # Its message may quote a file name.
            raise click.UsageError(harmless(error.format_message()), error.ctx) from None
        except ConfigError as error:
            print_error(str(error))
        except OSError as error:
            _discard_output()
            print_error(f"{error.filename or 'input or output failed'}: {error.strerror or error}.")
        raise click.exceptions.Exit(_FAILED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, "-V", "--version", message="gradlint %(version)s")
def gradlint() -> None:
    """Find and fix NaN gradients in PyTorch, JAX, TensorFlow and Keras code."""


def main() -> NoReturn:
    _leave_ascii_locale()
    if sys.platform == "win32":
        # Or a `git.exe` in the checked project would be run in place of git.
        os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    collect_seldom()
    prepare_streams()
    try:
        # On Windows click would expand every argument, and so the pattern of `--exclude` too.
        gradlint(prog_name="gradlint", windows_expand_args=False)
    except Exception:
        import traceback

        print_error(f"internal error:\n{traceback.format_exc().rstrip()}")
    finally:
        gc.freeze()  # Spares the interpreter a last collection of all that was loaded.
    sys.exit(_FAILED)


def _leave_ascii_locale() -> None:
    """Start again in UTF-8 mode, or non-ASCII file names would match no import or pattern."""
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def _discard_output() -> None:
    """The interpreter flushes standard output once more as it exits, and would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
