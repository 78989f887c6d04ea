"""A mailbox's name -> its role, such as inbox or junk, as mail clients and servers spell it."""

import re
import unicodedata
from functools import lru_cache
from typing import Final

# Each role's names in Gmail, Outlook, Apple Mail, Thunderbird and common webmail. The languages
# are English, German, French, Spanish, Portuguese, Italian, Dutch, the Nordic languages, Polish,
# Czech, Hungarian, Turkish, Russian, Ukrainian, Chinese, Japanese and Korean, in that order.
_NAMES_BY_ROLE: Final = {
    "inbox": """inbox, posteingang, boîte de réception, courrier entrant, recibidos,
        bandeja de entrada, caixa de entrada, posta in arrivo, postvak in, inkorg, inkorgen,
        indbakke, innboks, saapuneet, postilaatikko, odebrane, skrzynka odbiorcza, doručená pošta,
        beérkező levelek, beérkezett üzenetek, gelen kutusu, входящие, вхідні, 收件箱, 收件匣,
        受信トレイ, 受信箱, 받은편지함""",
    "junk": """junk, junk mail, junk email, spam, bulk, bulk mail, spamverdacht, unerwünscht,
        courrier indésirable, indésirables, pourriel, pourriels, correo no deseado, no deseado,
        correo basura, lixo eletrônico, lixo electrónico, posta indesiderata, indesiderata,
        ongewenste email, ongewenst, skräppost, uønsket mail, uønsket post, søppelpost, roskaposti,
        wiadomości-śmieci, niechciane, nevyžádaná pošta, levélszemét, gereksiz e-posta, istenmeyen,
        istenmeyen e-posta, спам, нежелательная почта, небажана пошта, 垃圾邮件, 垃圾郵件,
        迷惑メール, 스팸, 스팸함, 스팸편지함, 정크 메일""",
    "trash": """trash, bin, deleted, deleted items, deleted messages, papierkorb, gelöscht,
        gelöschte elemente, gelöschte objekte, corbeille, éléments supprimés, papelera,
        elementos eliminados, lixeira, lixo, itens excluídos, itens eliminados, cestino,
        posta eliminata, elementi eliminati, prullenbak, verwijderde items, papperskorg,
        papperskorgen, borttaget, borttagna objekt, papirkurv, slettet post, slettede elementer,
        roskakori, poistetut, kosz, elementy usunięte, koš, odstraněná pošta, kuka, törölt elemek,
        çöp kutusu, silinmiş öğeler, корзина, удаленные, кошик, видалені, 已删除, 已删除邮件,
        垃圾箱, 垃圾桶, 刪除的郵件, ゴミ箱, ごみ箱, 削除済みアイテム, 휴지통, 지운 편지함""",
    "sent": """sent, sent mail, sent items, sent messages, gesendet, gesendete elemente,
        gesendete objekte, envoyé, envoyés, messages envoyés, éléments envoyés, enviado, enviados,
        elementos enviados, enviadas, itens enviados, emails enviados, correio enviado, inviata,
        inviati, posta inviata, verzonden, verzonden items, verzonden berichten, skickat, skickade,
        sendt, sendt post, sendte elementer, lähetetyt, wysłane, elementy wysłane, odeslané,
        odeslaná pošta, elküldött levelek, elküldött elemek, gönderilmiş postalar,
        gönderilmiş öğeler, gönderilenler, отправленные, надіслані, 已发送, 已发邮件, 已发送邮件,
        寄件備份, 送信済み, 送信済みメール, 送信済みアイテム, 보낸편지함""",
    # Unsent mail and templates are drafts too: the user wrote them.
    "drafts": """draft, drafts, outbox, unsent messages, templates, entwurf, entwürfe, postausgang,
        brouillon, brouillons, boîte d'envoi, borrador, borradores, bandeja de salida, rascunho,
        rascunhos, caixa de saída, bozza, bozze, posta in uscita, concepten, postvak uit, utkast,
        kladder, luonnokset, wersje robocze, kopie robocze, koncepty, piszkozatok, taslaklar,
        черновики, исходящие, чернетки, 草稿, 草稿箱, 下書き, 임시보관함""",
    "chats": "chat, chats, tchat, чат, чаты, 聊天, チャット, 채팅",
    "all": """all mail, alle nachrichten, tous les messages, todos, todo o correio,
        todos os emails, tutti i messaggi, alle berichten, alle email, вся почта, 所有邮件,
        所有郵件, すべてのメール, 전체보관함""",
    "archive": """archive, archives, archiv, archivo, arquivo, archivio, archief, arkiv, archiwum,
        архив, 归档, 封存, アーカイブ""",
}
# A mailbox inside one of these has the same role, as Trash/Old is trash.
_INHERITED_ROLES: Final = frozenset({"junk", "trash", "sent", "drafts", "chats"})
# Exchange lists these beside the mail, and fills them with placeholders. They are in English,
# German, French, Spanish, Portuguese, Italian, Dutch, Russian, Chinese and Japanese.
_GROUPWARE_NAMES: Final = """calendar, contacts, suggested contacts, tasks, notes, journal,
    sync issues, conversation history, rss feeds, rss subscriptions, kalender, kontakte, aufgaben,
    notizen, synchronisierungsprobleme, calendrier, tâches, problèmes de synchronisation,
    calendario, contactos, tareas, notas, diario, contatos, tarefas, contatti, attività, agenda,
    contactpersonen, taken, notities, календарь, контакты, задачи, заметки, 日历, 联系人, 任务,
    予定表, 連絡先, タスク"""

MAILBOX_SUFFIX: Final = re.compile(
    r"(?<=[^/\\])(?:\.(?:mbox|mbx|sbd|zip|tar|tgz|gz|bz2|xz|zst))+(?=[/\\]|$)", re.IGNORECASE
)
_HIERARCHY_SEPARATOR: Final = re.compile(r"[./\\]")
_MODIFIED_UTF7: Final = re.compile(r"&([A-Za-z0-9+,]+)-")


def get_mailbox_role(name: str) -> str | None:
    """One of inbox, junk, trash, sent, drafts, chats, all and archive, or None for any other name.

    `name` is an IMAP name or a relative path: `INBOX.Junk`, `[Gmail]/Spam`, `.Junk-E-Mail`,
    `Courrier ind&AOk-sirable`, `Trash.sbd/Old`. `INBOX.Work` has no role.
    """
    roles = [get_component_role(component) for component in split_mailbox_name(name)]
    inherited_roles = (role for role in roles if role in _INHERITED_ROLES)
    return next(inherited_roles, roles[-1] if roles else None)


def is_groupware_mailbox(name: str) -> bool:
    """Whether `name` is at or below a top-level mailbox such as Calendar. `Work/Tasks` is not."""
    return any(_make_key(top) in _GROUPWARE_KEYS for top in split_mailbox_name(name)[:1])


def split_mailbox_name(name: str) -> list[str]:
    """The levels of the hierarchy in `name`, outermost first, without suffixes such as `.mbox`."""
    return list(filter(None, _HIERARCHY_SEPARATOR.split(MAILBOX_SUFFIX.sub("", name))))


@lru_cache(maxsize=1024)
def get_component_role(component: str) -> str | None:
    """The role of one level of a mailbox name, or of one Gmail label."""
    return _ROLE_BY_KEY.get(_make_key(component))


def _decode_modified_utf7(match: re.Match[str]) -> str:
    """IMAP's UTF-7 (RFC 3501, section 5.1.3) writes `&` for `+`, and `,` for `/`."""
    return f"+{match[1].replace(',', '/')}-".encode().decode("utf-7", errors="replace")


def _make_key(name: str) -> str:
    """Ignore case, accents, spaces and punctuation, so that `Junk-E-Mail` equals `junk email`."""
    name = _MODIFIED_UTF7.sub(_decode_modified_utf7, name)
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


_ROLE_BY_KEY: Final = {
    _make_key(name): role for role, names in _NAMES_BY_ROLE.items() for name in names.split(",")
}
_GROUPWARE_KEYS: Final = frozenset(map(_make_key, _GROUPWARE_NAMES.split(",")))
