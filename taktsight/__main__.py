"""Makes `python -m taktsight` run the command line."""

from taktsight.cli import main

if __name__ == "__main__":
    main()
