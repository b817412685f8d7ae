"""EasyBuild's command line: long options may be cut short, letters bundled, and recipes stand anywhere."""

from collections import deque
from collections.abc import Iterator, Sequence

from stoker.config.easybuild.table import CHOICES, WHEN_BARE, EbOption, Given, OptionError, eb_options, spellings
from stoker.errors import did_you_mean

ORIGIN = "the command line"


def parse_words(words: Sequence[str]) -> tuple[list[Given], list[str]]:
    """The options in their order, and the recipes."""
    rest = deque(words)
    options: list[Given] = []
    recipes: list[str] = []
    last: list[str] = []
    while rest:
        word = rest.popleft()
        if word == "--":
            return options, [*recipes, *rest, *last]
        if word.startswith("--"):
            name, equals, text = word[2:].partition("=")
            option, enabled = _spelt(name)
            options.append(_given(option, text if equals else None, rest, enabled))
        elif word.startswith("-") and word != "-":
            options += _letters(word[1:], rest)
        else:
            recipes.append(word)
            continue
        if options[-1].option.kind == "robot" and options[-1].value == () and rest and rest[0].endswith(".eb"):
            last.append(rest.popleft())  # `eb` takes it for the option's value at first, and so lists it last
    return options, [*recipes, *last]


def _spelt(name: str) -> tuple[EbOption, bool]:
    names = spellings()
    matches = [name] if name in names else sorted(other for other in names if other.startswith(name))
    if not matches:
        raise OptionError(f"no such option: --{name}", hint=did_you_mean(f"--{name}", (f"--{n}" for n in names)))
    if len(matches) > 1:
        raise OptionError(f"ambiguous option: --{name}", hint=f"it may be --{', --'.join(matches[:12])}")
    return names[matches[0]]


def _letters(letters: str, rest: deque[str]) -> Iterator[Given]:
    """No value is joined to its letter: -rD is -r and -D."""
    by_letter = {option.letter: option for option in eb_options().values()}
    for position, letter in enumerate(letters, 1):
        if letter not in by_letter:
            raise OptionError(f"no such option: -{letter}", hint="a value stands apart from its letter, as in -r DIR")
        yield _given(by_letter[letter], None, rest if position == len(letters) else deque())


def _given(option: EbOption, text: str | None, rest: deque[str], enabled: bool = True) -> Given:
    if option.kind == "flag" or not enabled:
        if text is not None:
            raise OptionError(f"--{option.name} takes no value", hint=f"--disable-{option.name} turns it off")
        return Given(option, enabled, "C", ORIGIN)
    if text is None and rest and _is_value(rest[0], option):
        text = rest.popleft()
    if text is not None:
        return Given(option, option.read(text, ORIGIN), "C", ORIGIN)
    if option.name in WHEN_BARE or option.use == "refused":  # that it is refused matters more than its value
        return Given(option, WHEN_BARE.get(option.name, True), "C", ORIGIN)
    raise OptionError(f"--{option.name} needs a value", hint=f"write one that starts with - as --{option.name}=-...")


def _is_value(word: str, option: EbOption) -> bool:
    if option.kind == "optional":
        return word in CHOICES[option.name]
    return not word.startswith("-") and not (option.name in ("robot", "dump-test-report") and word.endswith(".eb"))
