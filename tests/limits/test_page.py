"""docs/limits.md is what the code's tables give."""

from edges import TABLE
from programs import ROOT


def test_the_page_is_up_to_date():
    assert (ROOT / "docs/limits.md").read_text() == TABLE["page"](), "run tools/limits > docs/limits.md"
