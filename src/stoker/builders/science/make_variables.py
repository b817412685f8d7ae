"""Replacements for `Substitute` that edit the variables of a makefile. Each name is a pattern."""

Replacement = tuple[str, str]


def literal(text: object) -> str:
    """As `re.sub` must be given a text to put it in unchanged."""
    return str(text).replace("\\", r"\\")


def assign(name: str, value: object) -> Replacement:
    """Give the variable another value, also where the old one goes on for several lines."""
    return rf"^([ \t]*(?:{name})[ \t]*:?=)(?:.*\\\n)*.*$", rf"\g<1> {literal(value)}"


def extend(name: str, more: object) -> Replacement:
    """Add to the end of its value."""
    return rf"^((?:{name})[ \t]*:?=(?:.*\\\n)*.*)$", rf"\g<1> {literal(more)}"


def assignments(values: dict[str, object], operator: str = "=") -> str:
    """The text of a makefile that only sets these."""
    return "".join(f"{name} {operator} {value}".rstrip() + "\n" for name, value in values.items())
