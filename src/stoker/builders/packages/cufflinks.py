"""Cufflinks, whose sources name some headers of Boost and Eigen by places where they no longer are."""

from stoker.builders import Actions, ConfigureMake, Substitute, matches

_MOVED_HEADERS = (("foreach", "foreach"),)


class Cufflinks(ConfigureMake):
    def patch(self) -> Actions:
        yield from super().patch()
        for file in (yield from matches("src/*.[ch]*", self.start_dir, "file", guess=True)):
            yield Substitute(file, _MOVED_HEADERS)
