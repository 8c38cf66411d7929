"""`python -m sackson_envs` is the `sackson` command."""

import sys

from sackson_envs.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
