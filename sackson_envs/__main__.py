"""`python -m sackson_envs` is the `sackson` command."""

from sackson_envs.cli.main import program

if __name__ == "__main__":
    program()
