"""The language server.

One process speaks the protocol and holds the editor's buffers (`features`). Another analyses them
(`analyser`), so that a crash in a parser costs one answer and not the session.
"""


def serve() -> int:
    """Speak LSP over standard input and output until the client leaves. Return the exit status."""
    # The analysing process imports this package too, and has no use for pygls.
    from gradlint.server.features import GradlintServer

    return GradlintServer().run()
