"""Mail and its containers, as bytes."""

import io
import tarfile
import zipfile

from naivebayes.mail import as_message

ENVELOPE = b"From ana@example.org Mon Jan  5 09:00:00 2026\n"


def make_mail(subject, body="text", extra=""):
    return f"From: bo@example.org\n{extra}Subject: {subject}\n\n{body}\n".encode()


def make_mbox(*messages):
    return b"".join(ENVELOPE + message + b"\n" for message in messages)


def make_zip(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def make_tar(files, compression="gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def get_subjects(entries):
    return [as_message(entry.content).subject for entry in entries]


def get_labels_by_subject(pairs):
    return {as_message(entry.content).subject: label for entry, label in pairs}
