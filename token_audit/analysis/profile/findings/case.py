"""What a finding looks at, and what it reports."""

from typing import NamedTuple

from token_audit.analysis.chains import Chain
from token_audit.analysis.priced import Charge, PricedSession


class SessionChains(NamedTuple):
    """A whole session. A finding counts only the charges that are `shown`."""

    priced: PricedSession
    chains: list[Chain]


class Case(NamedTuple):
    """One or more cases of a finding. The dearest case is its worst place."""

    finding: str
    cause: str
    basis: str
    cases: int
    tokens: int
    cost: int
    charge: Charge
    detail: int = 0  # a second sum, which the advice quotes
