"""What `contrast` says of a word."""

from dataclasses import dataclass

LEVEL = 0.05


@dataclass(frozen=True)
class GroupCount:
    """A word's tokens in a group, and the documents (or passages) that have it."""

    name: str
    count: int
    documents: int
    per_million: float
    tested: bool


@dataclass(frozen=True)
class WordContrast:
    """`low` and `high` bound the distance's 95% interval. An untested word has a `reason`."""

    key: str
    distance: float | None
    low: float | None
    high: float | None
    p: float | None
    q: float | None
    groups: list[GroupCount]
    reason: str | None = None

    @property
    def differs(self) -> bool:
        return self.q is not None and self.q < LEVEL


@dataclass(frozen=True)
class ContextCount:
    """How often a group's uses of a word have a context, and how often the other groups' do."""

    key: str
    count: int
    elsewhere: int


@dataclass(frozen=True)
class Example:
    left: str
    match: str
    right: str
    document: dict[str, str]


@dataclass(frozen=True)
class GroupEvidence:
    """`contexts` are words of the window. `gained` and `lost` are dependency contexts."""

    name: str
    nearest: list[str]
    contexts: list[ContextCount]
    gained: list[ContextCount]
    lost: list[ContextCount]
    examples: list[Example]
