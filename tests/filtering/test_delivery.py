"""The delivery recipes in docs/filtering.md, run by the real delivery agents."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from mail_server import IS_POSIX, MAIL_USER, make_scratch_directory, transfer_ownership

GUIDE = (Path(__file__).parents[2] / "docs" / "filtering.md").read_text()
PROGRAM = Path(sys.executable).with_name("naivebayes")
DOVECOT_LDA = "/usr/lib/dovecot/dovecot-lda"


def get_code_block(language, start=""):
    return re.search(rf"```{language}\n({start}.*?)```", GUIDE, re.DOTALL)[1]


def deliver_with_agent(agent, mail, home, program, model):
    program.unlink(missing_ok=True)
    program.symlink_to(PROGRAM)
    rules = home / "rules"
    rules.write_text(f'HOME="{home}"\nDEFAULT="{home}/Maildir/"\n{get_code_block(agent)}')
    rules.chmod(0o600)
    command = [agent, "-m", rules] if agent == "procmail" else [agent, rules]
    subprocess.run(command, input=mail, check=True, cwd=home)


def deliver_with_sieve(mail, home, program, model):
    # Dovecot does not deliver as root, and MAIL_USER may be unable to run this Python. So `program`
    # checks its arguments and input, and replays the output and exit code of the real filter.
    result = subprocess.run([PROGRAM, "filter", "-m", model], input=mail, capture_output=True)
    (home / "input").write_bytes(mail)
    (home / "output").write_bytes(result.stdout)
    program.write_text(
        f'#!/bin/sh\n[ "$*" = "filter -m {model}" ] && tr -d "\\r" | cmp -s - {home}/input '
        f"|| exit 1\ncat {home}/output\nexit {result.returncode}\n"
    )
    script = home / "sieve-filter" / "naivebayes"
    script.parent.mkdir(exist_ok=True)
    script.write_text(get_code_block("sh", start="#!"))
    for file in program, script:
        file.chmod(0o755)
    (home / ".dovecot.sieve").write_text(get_code_block("sieve"))
    (home / "dovecot.conf").write_text(
        f"base_dir = {home}/run\nlog_path = /dev/stderr\nssl = no\nstats_writer_socket_path =\n"
        "mail_location = maildir:~/Maildir\nmail_plugins = sieve\n"
        "postmaster_address = postmaster@example.org\n"
        + get_code_block("dovecot").replace("/usr/local/lib", str(home))
    )
    transfer_ownership(home)
    subprocess.run(
        [DOVECOT_LDA, "-c", home / "dovecot.conf"],
        input=mail,
        check=True,
        cwd=home,
        env={"HOME": str(home), "USER": MAIL_USER.pw_name},
        user=MAIL_USER.pw_uid,
        group=MAIL_USER.pw_gid,
    )


def read_delivered(maildir):
    return sorted(file.read_bytes().rstrip() for file in (maildir / "new").iterdir())


@pytest.fixture
def home():
    with make_scratch_directory() as directory:
        yield directory


@pytest.mark.parametrize("is_model_damaged", [False, True])
@pytest.mark.parametrize("agent", ["procmail", "maildrop", "sieve"])
def test_recipe_delivers_every_message(agent, is_model_damaged, trained, sample, home):
    if not IS_POSIX or not shutil.which("sievec" if agent == "sieve" else agent):
        pytest.skip(f"{agent} is not installed")
    inbox, junk = home / "Maildir", home / "Maildir/.Junk"
    for maildir in inbox, junk:
        for name in "cur", "new", "tmp":
            (maildir / name).mkdir(parents=True)
    program = home / "naivebayes/.venv/bin/naivebayes"
    model = home / ".config/naivebayes/mail.model"
    for file in program, model:
        file.parent.mkdir(parents=True)
    model.write_bytes(trained.read_bytes()[: 9000 if is_model_damaged else None])

    spam = b"X-Spam-Flag: NO\n" + (sample / "test/spam/designer-watches-90-off.eml").read_bytes()
    ham = b"X-Spam-Flag: YES\n" + min(sample.glob("train/ham/*")).read_bytes()
    for mail in spam, ham:
        if agent == "sieve":
            deliver_with_sieve(mail, home, program, model)
        else:
            deliver_with_agent(agent, mail, home, program, model)

    if is_model_damaged:
        assert read_delivered(inbox) == [spam.rstrip(), ham.rstrip()]
        assert read_delivered(junk) == []
    else:
        for maildir, mail, flag in (inbox, ham, b"NO"), (junk, spam, b"YES"):
            [delivered] = read_delivered(maildir)
            assert delivered.startswith(b"X-Spam-Flag: " + flag)
            assert delivered.split(b"\n", 2)[2] == b"X-Spam-Prev-" + mail[7:].rstrip()
