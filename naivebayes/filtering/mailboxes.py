"""An account's mailboxes and the user's options -> the role that `sync` gives each mailbox."""

from collections.abc import Sequence
from typing import Final

from naivebayes.filtering.account import INBOX, AccountError
from naivebayes.mail.sources.roles import is_groupware_mailbox, split_mailbox_name

# A message that is in several mailboxes, as in Gmail, counts in the first of them in this order.
ROLES: Final = ("sent", "junk", "unsure", "inbox", "filed", "trash", "ignored", "all")
LEARNED_ROLES: Final = ("junk", "inbox", "filed", "all")


def assign_roles(
    declared: dict[str, str | None],
    junk: Sequence[str],
    exclude: Sequence[str],
    unsure: str | None,
    review: str | None,
) -> dict[str, str]:
    """Each mailbox's role, in the order of ROLES. Spam is moved to the first with "junk"."""
    named = [*dict.fromkeys(junk), *dict.fromkeys(exclude), *filter(None, [unsure])]
    for name in named:
        if name == INBOX or name not in declared or named.count(name) > 1:
            raise AccountError(
                f"no mailbox {name!r} is available: give each of `junk`, `exclude` and `unsure` "
                f"a different one of {sorted(declared.keys() - {INBOX})}"
            )
    roles = dict.fromkeys(junk, "junk")
    excluded_prefixes = tuple(name + separator for name in exclude for separator in "./")
    for name, role in declared.items():
        if name == review:
            role = "unsure"
        elif name in exclude or name.startswith(excluded_prefixes) or is_groupware_mailbox(name):
            role = "ignored"
        elif role == "junk" and "junk" in roles.values():
            # Two clients may each keep their own. Other names, such as Junk/Ham, are ambiguous.
            role = role if split_mailbox_name(name.lower())[-1] in ("junk", "spam") else "ignored"
        elif role in (None, "archive", "inbox") and name != INBOX:
            role = "filed"
        roles.setdefault(name, role if role in ROLES else "ignored")
    if "junk" not in roles.values():
        raise AccountError(
            f"the account has no Junk mailbox: create it, or give `junk` one of {[*roles]}"
        )
    return dict(sorted(roles.items(), key=lambda item: ROLES.index(item[1])))
