import sys

if __name__ == "__main__":
    if not sys.flags.safe_path:
        del sys.path[0]  # `python -m` puts the working directory first, and that is users' code.

    from gradlint.cli import main

    main()
