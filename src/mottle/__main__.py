"""`python -m mottle` is the `mottle` command."""

from mottle.cli import main

main()
