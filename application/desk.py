"""Everything that the API, the admin pages and the commands work with."""

from dataclasses import dataclass

from application.accounts import Accounts
from application.api_keys import ApiKeys
from application.audit import AuditLog
from application.block_list import BlockList
from application.catalog_editing import CatalogEditor
from application.feedback import Feedback
from application.health import Health
from application.insight import Insight
from application.live_catalog import LiveCatalog
from application.pausing import Pausing
from application.ports import History, RecipientTable, UsageCounters
from application.privacy import Privacy
from application.rehearsals import Rehearsals
from application.submissions import Submissions
from application.webhooks import Webhooks


@dataclass(frozen=True, slots=True)
class Desk:
    """Until `health` says that the database is working, nothing else here may be used."""

    health: Health
    catalog: LiveCatalog
    editor: CatalogEditor
    history: History
    usage: UsageCounters
    recipients: RecipientTable
    insight: Insight
    audit: AuditLog
    keys: ApiKeys
    accounts: Accounts
    submissions: Submissions
    rehearsals: Rehearsals
    block_list: BlockList
    feedback: Feedback
    pausing: Pausing
    privacy: Privacy
    webhooks: Webhooks
