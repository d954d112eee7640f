"""Of shares that tie, none is named without the others."""

from eigenindex.messages.language import Language
from eigenindex.report.sections.prose.leading import largest_shares


def test_no_weight_is_called_largest_beside_its_equal():
    shares = [("a", 0.4), ("b", 0.15), ("c", 0.15), ("d", 0.15), ("e", 0.15)]
    assert largest_shares(shares) == "a (40.0%)"
    assert largest_shares(shares[1:]) == ""
    assert Language("zh").word(largest_shares([("a", 0.7), ("b", 0.3)])) == "a（70.0%）"
