"""`python -m duckgower`, the same as the `duckgower` command."""

from duckgower.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
