"""The entry point of `mottle` and of `python -m mottle`."""

import gc

# Imports make a great many objects and no garbage, so the collector's usual 700 only costs time.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main() -> None:
    """Run the command. Ctrl-C may come while its parser is still being imported."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        from mottle import cli

        cli.main()
    except KeyboardInterrupt:
        raise SystemExit(130) from None


if __name__ == "__main__":
    main()
