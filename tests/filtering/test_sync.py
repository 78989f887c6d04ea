"""`naivebayes sync`, over a Maildir and over IMAP."""

import random
import subprocess
import sys
import time

import pytest
from mail_server import MaildirAccount, wait_until

from naivebayes import Predictor
from naivebayes.mail import compute_identity

both_backends = pytest.mark.parametrize("account", ["maildir", "dovecot"], indirect=True)
all_backends = pytest.mark.parametrize(
    "account", ["maildir", "dovecot", "dovecot_without_move"], indirect=True
)
only_maildir = pytest.mark.parametrize("account", ["maildir"], indirect=True)
MONTH = 30 * 24 * 3600


@pytest.fixture
def sync(cli, account):
    return lambda *args, **options: cli("sync", account.location, "--workers", 1, *args, **options)


@pytest.fixture
def synced(account, fill, sync):
    fill(account)
    sync()


def list_contents(account, mailbox):
    return [content for content, _ in account.read(mailbox)]


def start_sync(account, model):
    command = [sys.executable, "-m", "naivebayes", "sync", account.location, "-m", model]
    return subprocess.Popen([*command, "--workers", "1"], stdout=subprocess.PIPE, text=True)


@all_backends
def test_new_spam_moves_and_nothing_else_changes(account, synced, sync, mail, get_label):
    spam, ham = mail.make_spam(), mail.make_ham()
    account.add("INBOX", ham)
    for flags in "S", "F", "T":  # the user has dealt with these
        account.add("INBOX", mail.make_spam(), flags)
    inbox, junk = account.read("INBOX"), account.read("Junk")
    account.add("INBOX", spam)
    output = sync().stdout
    assert (account.read("INBOX"), account.read("Junk")) == (inbox, sorted([*junk, (spam, "")]))
    assert "4 fetched from INBOX\n2 learned, 0 relabelled, 2 deferred, 1 moved to Junk." in output
    assert get_label(ham) == "ham"

    assert "1 fetched from Junk\n1 learned" in sync().stdout
    assert get_label(spam) == "spam"
    assert "fetched" not in sync().stdout


@both_backends
def test_a_message_taken_out_of_junk_is_ham_and_stays(account, synced, sync, mail, get_label):
    seen_in_junk, restored_at_once = mail.make_spam(), mail.make_spam()
    filed_by_user = list_contents(account, "Junk")[0]
    for content in seen_in_junk, restored_at_once:
        account.add("INBOX", content)
        assert "1 moved" in sync().stdout
    restored = seen_in_junk, restored_at_once, filed_by_user
    for content in restored:
        account.move(content, "Junk", "INBOX")
    for _ in range(2):
        assert "0 moved" in sync().stdout
    assert set(restored) <= set(list_contents(account, "INBOX"))
    assert [get_label(content) for content in restored] == ["ham"] * 3

    account.move(seen_in_junk, "INBOX", "Junk")
    assert "1 relabelled" in sync().stdout
    assert get_label(seen_in_junk) == "spam"


@both_backends
@pytest.mark.parametrize("is_junk_emptied", [False, True])
def test_a_second_delivery_is_no_rescue(account, synced, sync, mail, get_label, is_junk_emptied):
    account.add("INBOX", spam := mail.make_spam())
    sync()
    if is_junk_emptied:
        account.delete("Junk", spam)
    account.add("INBOX", b"Delivered-To: alias@example.org\n" + spam)
    assert "1 moved" in sync().stdout
    sync()
    assert get_label(spam) == "spam"


@only_maildir
def test_a_copy_in_another_account_is_no_rescue(account, synced, cli, tmp_path, get_label):
    other, spam = MaildirAccount(tmp_path / "other"), list_contents(account, "Junk")[0]
    other.create("Junk")
    other.add("INBOX", spam)
    assert "1 moved" in cli("sync", other.root).stdout
    assert get_label(spam) == "spam"


@only_maildir
def test_a_rescue_may_pass_through_trash(account, synced, sync, get_label):
    content = list_contents(account, "Junk")[0]
    for source, destination in ("Junk", "Trash"), ("Trash", "INBOX"):
        account.move(content, source, destination)
        assert "0 moved" in sync().stdout
    assert get_label(content) == "ham"


@both_backends
def test_dry_run_lists_the_moves_and_changes_nothing(account, fill, sync, mail, model):
    fill(account)
    spam = mail.make_spam().replace(b"Subject: ", b"Subject: \x1b[2J ")
    account.add("INBOX", spam)
    mailboxes = account.read("INBOX"), account.read("Junk")
    [line] = [line for line in sync("--dry-run").stdout.splitlines() if "would move" in line]
    assert "sender@prize.example" in line
    assert "\x1b" not in line
    assert (account.read("INBOX"), account.read("Junk")) == mailboxes
    assert not model.exists()

    assert "1 moved" in sync().stdout
    account.add("INBOX", mail.make_spam())
    model_bytes = model.read_bytes()
    assert "1 to move" in sync("--dry-run").stdout
    assert model.read_bytes() == model_bytes


@only_maildir
def test_nothing_moves_until_the_model_has_enough_mail(account, sync, mail):
    for _ in range(200):
        account.add("INBOX", mail.make_ham(), "S")
    for _ in range(9):
        account.add("Junk", mail.make_spam())
    account.add("INBOX", spam := mail.make_spam())
    assert "No mail is moved until the model has 10 spam and 200 ham" in sync().stderr
    account.add("Junk", mail.make_spam())
    account.add("INBOX", mail.make_spam())
    assert "1 moved" in (result := sync()).stdout
    assert not result.stderr
    assert spam in list_contents(account, "INBOX")


@both_backends
def test_a_first_run_lists_the_mailboxes_and_moves_no_old_mail(account, fill, sync, mail):
    fill(account)
    account.add("INBOX", mail.make_spam(), received_at=time.time() - MONTH)
    account.add("Drafts", mail.make_ham())
    output = sync().stdout
    assert "120 learned, 0 relabelled, 1 deferred, 0 moved" in output
    for line in "61 in INBOX (inbox)", "60 in Junk (junk)", "1 in Drafts (ignored)":
        assert line in output
        assert line not in sync().stdout


@both_backends
def test_keywords_are_honoured(account, synced, sync, mail, get_label):
    account.add("INBOX", spam := mail.make_spam(), "n")
    account.set_flags("INBOX", ham := list_contents(account, "INBOX")[-1], "j")
    assert "0 moved" in sync().stdout
    assert (get_label(spam), get_label(ham)) == ("ham", "spam")


@both_backends
def test_messages_follow_the_role_of_their_mailbox(account, synced, sync, mail, get_label):
    contents = [mail.make_ham() for _ in range(6)]
    for content in contents:
        account.add("Work", content)
    steps = ([], "ham"), (["--exclude", "Work"], None), (["--junk", "Work"], "spam"), ([], "ham")
    for options, expected in steps:
        sync(*options)
        assert set(map(get_label, contents)) == {expected}


@only_maildir
def test_spam_stays_spam_when_a_junk_option_is_omitted(account, synced, sync, mail):
    for mailbox in ["Held", "Blocked"] * 6:
        account.add(mailbox, mail.make_spam())
    assert "moved to Held" in sync("--junk", "Held", "--junk", "Blocked").stdout
    assert "holds 60 ham, 72 spam" in sync().stdout


@both_backends
def test_unsure_spam_awaits_review(account, synced, sync, mail, model, get_label):
    account.create("Review")
    account.add("INBOX", content := mail.make_spam())
    probabilities = Predictor.open(model).classify(content).probabilities
    options = "--false-positive-cost", probabilities["spam"] / probabilities["ham"] / 2
    assert "0 moved to Junk, 1 moved to Review" in sync("--unsure", "Review", *options).stdout
    sync()
    assert get_label(content) is None
    account.move(content, "Review", "INBOX")
    assert "0 moved to Review" in sync("--unsure", "Review", *options).stdout
    assert get_label(content) == "ham"


@only_maildir
def test_the_state_of_release_0_2_0_is_understood(account, fill, sync, mail, model, get_label):
    fill(account)
    predictor, name = Predictor.open(model, create=True), account.root.resolve().as_uri()
    predictor.learn_many((content, "ham") for content in list_contents(account, "INBOX"))
    rescued, moved, accepted, deferred, unfinished = (mail.make_spam() for _ in range(5))
    predictor.learn(accepted, "ham")
    account.add("Junk", moved)
    account.add("INBOX", rescued)
    handled = {account.add("INBOX", each).name: each for each in (accepted, deferred)}
    handled = {key: compute_identity(content).hex() for key, content in handled.items()}
    file = account.add("INBOX", unfinished)
    own_moves = [compute_identity(content).hex() for content in (rescued, moved, unfinished)]
    for key, value in {
        f"handled {name} 'INBOX'": handled,
        f"doubtful {name}": {identity: [time.time(), 2] for identity in handled.values()},
        "own moves": own_moves,
        f"unfinished move {name}": [file.name, own_moves[-1], str(file.stat().st_ctime_ns)],
    }.items():
        predictor.model.set_state(key, value)
    assert "1 moved" in sync().stdout
    labels = list(map(get_label, [rescued, moved, accepted, deferred, unfinished]))
    assert labels == ["ham", "spam", None, None, "spam"]
    assert {rescued, accepted, deferred} <= set(list_contents(account, "INBOX"))


@only_maildir
def test_a_correction_holds_until_the_message_moves(account, synced, sync, cli, get_label, mail):
    account.add("INBOX", spam := mail.make_spam())
    sync()
    cli("train", "--ham", "-", stdin=spam)
    account.add("Junk", ham := mail.make_ham())
    cli("train", "--ham", "-", stdin=ham)
    sync()
    assert (get_label(spam), get_label(ham)) == ("ham", "ham")


@both_backends
def test_each_mailbox_is_learned_according_to_its_role(account, sync, mail, get_label):
    expected = {"Work": "ham", "Archive": "ham", "Junk": "spam", "Spam": "spam"}
    expected |= dict.fromkeys(["Sent", "Entwürfe", "Trash", "Trash.Old", "Junk.Ham"])
    contents = {mailbox: mail.make_ham() for mailbox in expected}
    for mailbox, content in contents.items():
        account.add(mailbox, content)
    sync()
    assert {mailbox: get_label(content) for mailbox, content in contents.items()} == expected


@only_maildir
def test_the_junk_option_names_the_destination(account, synced, sync, mail):
    assert "no mailbox 'Unwanted'" in sync("--junk", "Unwanted", code=1).stderr
    assert "no mailbox 'INBOX'" in sync("--junk", "INBOX", code=1).stderr
    account.create("Unwanted")
    account.add("INBOX", spam := mail.make_spam())
    sync("--junk", "Unwanted")
    assert list_contents(account, "Unwanted") == [spam]


@all_backends
@pytest.mark.slow
def test_runs_killed_at_random_moments_lose_nothing(account, fill, sync, mail, model, get_label):
    fill(account, 200)
    sync()
    spam = [mail.make_spam() for _ in range(30)]
    account.add("INBOX", mail.make_ham(), "T")
    inbox, junk = account.read("INBOX"), account.read("Junk")
    for content in spam:
        account.add("INBOX", content)
    generator, interrupted_count = random.Random(0), 0
    for _ in range(4):
        with start_sync(account, model) as process:
            if process.stdout.readline().startswith("moved"):
                time.sleep(generator.uniform(0, 0.02))
            process.kill()
        interrupted_count += process.returncode < 0
    assert interrupted_count
    sync()
    assert account.read("INBOX") == inbox
    assert account.read("Junk") == sorted(junk + [(content, "") for content in spam])
    assert "ham" not in map(get_label, spam)


@both_backends
@pytest.mark.slow
def test_a_run_killed_while_it_first_writes_the_model_is_completed(account, fill, sync, model):
    fill(account)
    mailboxes = account.read("INBOX"), account.read("Junk")
    with start_sync(account, model) as process:
        wait_until(model.exists)
        process.kill()
    assert "holds 60 ham, 60 spam" in sync().stdout
    assert (account.read("INBOX"), account.read("Junk")) == mailboxes


@pytest.mark.parametrize("account", ["dovecot_without_move"], indirect=True)
@pytest.mark.slow
def test_two_runs_at_once_move_each_message_once(account, fill, sync, mail, model):
    fill(account, 200)
    sync()
    spam = [mail.make_spam() for _ in range(20)]
    expected = sorted(list_contents(account, "Junk") + spam)
    for content in spam:
        account.add("INBOX", content)
    with start_sync(account, model) as first, start_sync(account, model) as second:
        output = first.communicate()[0] + second.communicate()[0]
    assert (first.returncode, second.returncode, output.count("moved\t")) == (0, 0, 20)
    assert list_contents(account, "Junk") == expected
