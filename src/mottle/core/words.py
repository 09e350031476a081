"""Wording that messages and captions share."""


def counted(count: int, noun: str) -> str:
    """Such as "1 region" or "5 classes"."""
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"
