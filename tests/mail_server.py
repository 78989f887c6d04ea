"""A Maildir, and a Dovecot on loopback, with the same methods for acting as the user."""

import getpass
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
lazy import grp
lazy import pwd

from imapclient import IMAPClient

IS_POSIX = os.name == "posix"  # elsewhere, the tests that need a server or an agent are skipped
DOVECOT = IS_POSIX and shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")
# Dovecot refuses to access mail as root.
MAIL_USER = IS_POSIX and pwd.getpwnam("nobody" if os.geteuid() == 0 else getpass.getuser())
PASSWORD = 'correct "horse" \\ ü'
ASCII_PASSWORD = 'battery "staple"'  # for the same users at example.net
IMAP_FLAGS = {"S": b"\\Seen", "R": b"\\Answered", "F": b"\\Flagged", "T": b"\\Deleted"}
IMAP_FLAGS |= {"j": b"$Junk", "n": b"$NotJunk"}
KEYWORDS = "9 $Junk\n13 $NotJunk\n"  # the same letters in a Maildir
SEPARATOR = ":2," if IS_POSIX else "!2,"

CONFIGURATION = """
base_dir = {root}/run
state_dir = {root}/state
log_path = {root}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{root}/certificate.pem
ssl_key = <{root}/key.pem
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
mail_location = maildir:~/Maildir
mail_fsync = never
passdb {{
  driver = passwd-file
  args = username_format=%d {root}/passwords
}}
userdb {{
  driver = static
  args = uid={uid} gid={gid} home={root}/home/%n
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
namespace inbox {{
  inbox = yes
  mailbox Quarantine {{
    special_use = \\Junk
  }}
  mailbox Everything {{
    special_use = \\All
  }}
}}
"""


@contextmanager
def make_scratch_directory():
    """Unlike tmp_path, it is accessible to MAIL_USER, and short enough for a socket's path."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        Path(name).chmod(0o755)
        yield Path(name)


def transfer_ownership(directory):
    for path in [directory, *directory.rglob("*")]:
        os.chown(path, MAIL_USER.pw_uid, MAIL_USER.pw_gid, follow_symlinks=False)


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"no result within the timeout of {timeout} s"
        time.sleep(0.02)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def find_free_ports():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return a.getsockname()[1], b.getsockname()[1]


class Dovecot:
    def __init__(self, root):
        self.root, self.certificate = root, root / "certificate.pem"
        self.port, self.tls_port = find_free_ports()
        self.user_numbers = itertools.count()

    def add_account(self):
        return ImapAccount(self, f"user{next(self.user_numbers)}")


@contextmanager
def run_dovecot(settings=""):
    with make_scratch_directory() as root:
        server = Dovecot(root)
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        subject = "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
        command = f"{request} {subject} -keyout key.pem -out certificate.pem".split()
        subprocess.run(command, cwd=root, check=True, capture_output=True)
        passwords = f"example.org:{{PLAIN}}{PASSWORD}\nexample.net:{{PLAIN}}{ASCII_PASSWORD}\n"
        (root / "passwords").write_text(passwords, encoding="utf-8")
        (root / "home").mkdir()
        transfer_ownership(root / "home")
        configuration = CONFIGURATION.format(
            root=root,
            user=MAIL_USER.pw_name,
            group=grp.getgrgid(MAIL_USER.pw_gid).gr_name,
            uid=MAIL_USER.pw_uid,
            gid=MAIL_USER.pw_gid,
            port=server.port,
            tls_port=server.tls_port,
        )
        (root / "dovecot.conf").write_text(configuration + settings)
        command = [DOVECOT, "-F", "-c", root / "dovecot.conf"]
        with subprocess.Popen(command, process_group=0) as process:
            try:
                wait_until(lambda: process.poll() is not None or is_listening(server.port))
                assert process.poll() is None, "Dovecot did not start"
                yield server
            finally:
                # A clean shutdown takes seconds, and the scratch directory is discarded anyway.
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


class MaildirAccount:
    """Flags are Maildir's letters, and the inbox is named INBOX."""

    def __init__(self, root, keywords=""):
        self.root, self.location, self.keywords = root, str(root), keywords
        self.sequence_numbers = itertools.count()
        self.create("INBOX")

    def get_path(self, mailbox):
        return self.root if mailbox == "INBOX" else self.root / f".{mailbox}"

    def create(self, mailbox):
        for name in "cur", "new", "tmp":
            (self.get_path(mailbox) / name).mkdir(parents=True, exist_ok=True)
        if self.keywords:
            (self.get_path(mailbox) / "dovecot-keywords").write_text(self.keywords)

    def rename(self, mailbox, name):
        self.get_path(mailbox).rename(self.get_path(name))

    def add(self, mailbox, content, flags="", received_at=None):
        self.create(mailbox)
        received_at = int(received_at or time.time())
        name = f"{received_at}.M{next(self.sequence_numbers):06}P1.host"
        path = self.get_path(mailbox) / (
            f"cur/{name}{SEPARATOR}{flags}" if flags else f"new/{name}"
        )
        path.write_bytes(content)
        os.utime(path, (received_at, received_at))
        return path

    def list_files(self, mailbox):
        return [
            path for name in ("cur", "new") for path in self.get_path(mailbox).glob(f"{name}/*")
        ]

    def find(self, mailbox, content):
        return next(path for path in self.list_files(mailbox) if path.read_bytes() == content)

    def move(self, content, source, destination):
        self.create(destination)
        path = self.find(source, content)
        path.rename(self.get_path(destination) / path.parent.name / path.name)

    def set_flags(self, mailbox, content, flags):
        path = self.find(mailbox, content)
        path.rename(
            path.parent.parent / "cur" / (path.name.partition(SEPARATOR)[0] + SEPARATOR + flags)
        )

    def delete(self, mailbox, content):
        self.find(mailbox, content).unlink()

    def read(self, mailbox):
        """Each message's content and flags, sorted."""
        files = self.list_files(mailbox)
        return sorted((path.read_bytes(), path.name.partition(SEPARATOR)[2]) for path in files)


class ImapAccount:
    """The same methods as MaildirAccount, over IMAP."""

    def __init__(self, server, name):
        self.server, self.user = server, f"{name}@example.org"
        self.maildir = server.root / "home" / name / "Maildir"
        self.location = f"imap://{self.user}@127.0.0.1:{server.port}"
        self.mailboxes = {"INBOX"}
        self.log_in()

    def log_in(self):
        self.client = IMAPClient("127.0.0.1", self.server.port, ssl=False, timeout=60)
        self.client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.client.plain_login(self.user, PASSWORD)

    def reset_uids(self):
        """Lose the index, as a restore from backup does: each mailbox gets a new UIDVALIDITY."""
        self.client.logout()
        for pattern in "dovecot-uidlist", "dovecot*.index*":
            for file in list(self.maildir.rglob(pattern)):
                file.unlink(missing_ok=True)
        self.log_in()

    def create(self, mailbox):
        if mailbox not in self.mailboxes:
            self.client.create_folder(mailbox)
            self.mailboxes.add(mailbox)

    def rename(self, mailbox, name):
        self.client.rename_folder(mailbox, name)
        self.mailboxes ^= {mailbox, name}

    def add(self, mailbox, content, flags="", received_at=None):
        self.create(mailbox)
        date = datetime.fromtimestamp(received_at or time.time(), UTC)
        self.client.append(mailbox, content, [IMAP_FLAGS[letter] for letter in flags], date)

    def fetch_all(self, mailbox):
        self.client.select_folder(mailbox)
        response = self.client.fetch(self.client.search(), ["BODY.PEEK[]", "FLAGS"])
        return {
            uid: (
                items[b"BODY[]"].replace(b"\r\n", b"\n"),
                "".join(sorted(k for k, flag in IMAP_FLAGS.items() if flag in items[b"FLAGS"])),
            )
            for uid, items in response.items()
        }

    def find(self, mailbox, content):
        return next(uid for uid, (found, _) in self.fetch_all(mailbox).items() if found == content)

    def move(self, content, source, destination):
        self.create(destination)
        self.client.copy([self.find(source, content)], destination)
        self.delete(source, content)

    def set_flags(self, mailbox, content, flags):
        uid = self.find(mailbox, content)
        self.client.set_flags([uid], [IMAP_FLAGS[letter] for letter in flags])

    def delete(self, mailbox, content):
        uid = self.find(mailbox, content)
        self.client.delete_messages([uid])
        self.client.expunge([uid])

    def read(self, mailbox):
        return sorted(self.fetch_all(mailbox).values())
