"""Why something is believed. Analyses give reasons, policy weighs them, `explain` prints them."""

from gradlint.reasons.catalogue import Why
from gradlint.reasons.reason import Activity, Basis, Occurrence, Reason, Site, weakest
from gradlint.reasons.roles import Guesser, Role

__all__ = [
    "Activity",
    "Basis",
    "Guesser",
    "Occurrence",
    "Reason",
    "Role",
    "Site",
    "Why",
    "weakest",
]
