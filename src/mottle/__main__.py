"""The entry point of `mottle` and of `python -m mottle`."""


def main() -> None:
    """Run the command. Ctrl-C may come while its parser is still being imported."""
    try:
        from mottle import cli

        cli.main()
    except KeyboardInterrupt:
        raise SystemExit(130) from None


if __name__ == "__main__":
    main()
