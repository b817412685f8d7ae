"""Tell of a trial in the user's terms, since the folders of the trials will be gone."""

import re
from pathlib import Path

from msgspec.structs import replace

from stoker.diagnose.model import Finding


class UsersTerms:
    def __init__(self, places: dict[Path, Path]) -> None:
        """`places`: each folder of the trials, and what it is to the user. Of nested ones, the inner comes first."""
        self._places = {str(own): str(users) for own, users in places.items()}
        self._any = re.compile(rf"(?:{'|'.join(map(re.escape, self._places))})(?![\w-])")

    def text(self, text: str) -> str:
        text = self._any.sub(lambda found: self._places[found[0]], text)
        for folder in map(re.escape, self._places.values()):  # a list of places may now have one twice
            text = re.sub(rf"(?<!\S)({folder}) or \1(?!\S)", r"\1", text)
        return text

    def finding(self, finding: Finding) -> Finding:
        """The evidence stays as the log has it, and the subject as the build saw it."""
        facts = tuple(map(self.text, finding.facts))
        return replace(finding, summary=self.text(finding.summary), advice=self.text(finding.advice), facts=facts)
