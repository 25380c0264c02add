"""Says why each operation on a line is reported, hidden or silent. It decides nothing itself."""

from gradlint.explain.account import account_of
from gradlint.explain.text import explanation
from gradlint.explain.views import views_at

__all__ = ["account_of", "explanation", "views_at"]
