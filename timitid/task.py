"""What the labels are. This is the only code that judges by a column's name."""

import re
from enum import StrEnum
from typing import Any

from timitid.settings import look_up

_WAYS_OF_SPEAKING = re.compile("lang|locale|dialect|accent|region|emotion")
_GROUPS = re.compile(r"(?<![a-z])(sex|gender|age)(?![a-z])")


class Task(StrEnum):
    PEOPLE = "people"  # so there is such a thing as a stranger
    GROUPS = "groups"  # of people, as by sex or age
    SPEECH = "speech"  # ways of speaking, such as a language or an emotion

    @classmethod
    def of(cls, label: str, given: str | None = None, *, one_each: bool = True) -> Task:
        """`one_each` is false where the corpus shows that labels and speakers do not pair off."""
        if given:
            return look_up({str(task): task for task in cls}, given, "task")
        if _WAYS_OF_SPEAKING.search(label):
            return cls.SPEECH
        return cls.PEOPLE if one_each and not _GROUPS.search(label) else cls.GROUPS

    @property
    def defaults(self) -> dict[str, Any]:
        """The settings that suit it. The papers' plain front end suits people."""
        if self is Task.GROUPS:  # bands narrow enough to resolve the harmonics, and so the pitch
            return {"cepstra": 30, "bands": 64, "drop_silence": 30}
        if self is Task.PEOPLE:
            return {}
        # A language shows in how loudness and a few cepstra move. CMVN removes their means, which
        # like the finer cepstra would only tell of the speaker and the microphone.
        movement = {"cepstra": 7, "energy": True, "deltas": 2, "delta_reach": 3}
        return movement | {"drop_silence": 30, "normalise": "variance", "trait": "speech"}
