import unicodedata

import pytest

from naivebayes.mail.sources import roles
from naivebayes.mail.sources.roles import get_mailbox_role

EXPECTED_NAMES = {
    "inbox": ["INBOX", "Inbox.mbox", "Posteingang", "Bo&AO4-te de r&AOk-ception"],
    "junk": [
        *("Junk", ".Junk", "INBOX.Junk", "INBOX/spam", "[Gmail].Spam", "[Google Mail]/Spam"),
        *(".Bulk Mail", ".Junk-E-Mail", "Junk E-mail", "Courrier ind&AOk-sirable", "Junk.mbox.gz"),
        *("&BCEEPwQwBDw-", "&j,dg0TDhMPww6w-", "迷惑メール", "Archive/Junk", "Junk.sbd/2026"),
        unicodedata.normalize("NFD", "Courrier indésirable"),
    ],
    "trash": [".Trash.Old", "Trash/Junk", "Deleted Items", "Gel&APY-schte Elemente", "[Gmail]/Bin"],
    "sent": ["Sent", "sent-mail", "[Gmail]/Sent Mail", "INBOX.Sent Items", "Messages envoyés"],
    "drafts": [".Drafts", "Entw&APw-rfe", "Unsent Messages"],
    "all": ["[Gmail]/All Mail"],
    "archive": ["Archives"],
    None: ["", ".", "INBOX.Work", ".Spam reports", "Not spam", "R&-D", "R&D-", "Archive/2026", "-"],
}


@pytest.mark.parametrize(
    ("name", "role"), [(name, role) for role, names in EXPECTED_NAMES.items() for name in names]
)
def test_mailbox_role(name, role):
    assert get_mailbox_role(name) == role


def test_no_name_has_two_roles():
    for role, names in roles._NAMES_BY_ROLE.items():
        assert {get_mailbox_role(name) for name in names.split(",")} == {role}
