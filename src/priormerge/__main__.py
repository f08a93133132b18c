"""`python -m priormerge` is the command."""

from priormerge.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
