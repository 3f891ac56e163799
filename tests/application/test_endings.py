from application.endings import Endings
from application.records import Claim, Outcome, Receipt
from domain.copies import Meaning
from domain.deliveries import Ending, Status
from tests.support.ledger import FENCE, a_letter


def test_late_news_of_a_failure_is_not_given_to_the_copy_that_started_afresh():
    endings, heard = Endings(ledger=None), []
    claim = Claim("d", FENCE, a_letter(), "mail")
    for round_, meaning in ((1, Meaning.FIRST), (2, Meaning.AFRESH)):
        endings.watch(
            Receipt("d", meaning, round_), lambda outcome, m=meaning: heard.append((m, outcome.ending.status))
        )

    endings.ended_here(claim, Outcome("d", 1, Ending(Status.FAILED), 4))
    endings.ended_here(claim, Outcome("d", 2, Ending(Status.SENT), 1))

    assert heard == [(Meaning.FIRST, Status.FAILED), (Meaning.AFRESH, Status.SENT)]
