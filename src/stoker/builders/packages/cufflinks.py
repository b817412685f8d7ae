"""Cufflinks, whose macro `foreach` collides with a name in Boost."""

from stoker.builders import Actions, ConfigureMake, Substitute, matches


class Cufflinks(ConfigureMake):
    def patch(self) -> Actions:
        yield from super().patch()
        for pattern in ("src/*.cpp", "src/*.h"):
            for file in (yield from matches(pattern, self.start_dir, "file", guess=True)):
                yield Substitute(file, ((r"\bforeach\b(?!\.hpp)", "for_each"),))
