import csv
import gzip
import io
import json
from collections import Counter

import pytest
from builders import make_zip
from hypothesis import given
from hypothesis import strategies as st

from naivebayes.errors import SourceError, UsageError
from naivebayes.mail import Message, as_message, read_corpus, read_labelled, read_source
from naivebayes.mail.entry import TableOptions
from naivebayes.mail.tables.reader import read_table

ROWS = [("Lunch, at the café?", "ham"), ("Win now", "spam"), ("See you", "ham")]
BODY = 'ham,"Lunch, at the café?"\nspam,Win now\nham,See you\n'
CLEAN = "label,text\n" + BODY
NUMBERED = '"Lunch, at the café?",0\nWin now,1\nSee you,0\n'
SAVED = {
    "clean": CLEAN,
    "no header": BODY,
    "unknown names": "v1,v2,,\n" + BODY.replace("\n", ",,\n"),
    "label column named spam": "spam,text\n" + BODY,
    "labels typed loosely": BODY.replace("ham,", "Ham.,", 1).replace("spam", "ｓｐａｍ"),
    "numbers as floats": NUMBERED.replace(",0", ",0.0").replace(",1", ",1e+00"),
    "total row": "text,label\n" + NUMBERED + "Total,747\n",
    "title rows": "My texts\nType,export\n\n" + CLEAN,
    "title and no header": "My texts\n" + BODY,
    "empty rows": "\n,\n" + CLEAN.replace("\n", "\n,\n\n"),
    "repeated header": CLEAN.replace("spam,", "label,text\nspam,"),
    "capitals and spaces": ' Label , TEXT \nHam, "Lunch, at the café?"\nSPAM ,Win now\nham,See you',
    "unquoted comma": CLEAN.replace('"', ""),
    "semicolon": "sep=;\nham;Lunch, at the café?\nspam;Win now\nham;See you\n",
    "tab": "ham\tLunch, at the café?\nspam\tWin now\nham\tSee you\n",
    "zero and one": "text,spam\n" + NUMBERED,
    "zero and one, no header": NUMBERED,
    "true and false": "text,is_spam\n" + NUMBERED.replace(",0", ",FALSE").replace(",1", ",TRUE"),
    "one is ham": 'text,is_ham\n"Lunch, at the café?",1\nWin now,0\nSee you,1\n',
    "index and label twice": (
        ',label,text,label_num\n0,ham,"Lunch, at the café?",0\n1,spam,Win now,1\n2,ham,See you,0\n'
    ),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "windows-1252")},
    "gzipped": gzip.compress(CLEAN.encode()),
    "JSON Lines": "".join(json.dumps({"Text": t, "label": label}) + "\n" for t, label in ROWS),
    "JSON Lines with booleans": "\r\n\r\n".join(
        json.dumps({"spam": label == "spam", "id": None, "body": text}) for text, label in ROWS
    ),
    "zipped": make_zip({"a.csv": CLEAN, "readme": "hello"}),
}


@pytest.fixture
def table(tree):
    def read_rows(content, **options):
        path = tree({"table": content.encode() if isinstance(content, str) else content}) / "table"
        return [(entry.content.body, label) for entry, label in read_corpus(path, **options)]

    return read_rows


@pytest.mark.parametrize("saved", SAVED)
def test_every_way_of_saving_reads_alike(saved, table):
    assert table(SAVED[saved]) == ROWS


def test_the_reading_of_numbers_is_announced(table, skipped, caplog):
    table(NUMBERED)
    assert "1 is read as spam and 0 as ham" in caplog.text
    assert skipped() == []


def test_other_labels_stay_as_they_are(table):
    assert [label for _, label in table("label,text\n0,a b\n1,c d\n2,e f\n")] == ["0", "1", "2"]
    assert [label for _, label in table("label,text\nWork,a b\nhome,c d\n")] == ["work", "home"]


def test_rows_without_a_label_are_reported(table, skipped):
    assert table(CLEAN + ",no label\nTotal,3\n") == ROWS
    assert len(skipped()) == 2


def test_mail_columns():
    text = "from,to,subject,body,spam\nA@b.example,c@d.example,Hi,See www.e.example,1\n"
    [(entry, label)] = read_table("t", text.encode(), TableOptions())
    expected = Message(
        subject="Hi",
        body="See www.e.example",
        sender="a@b.example",
        recipients=["c@d.example"],
        links=["www.e.example"],
    )
    assert (entry.source, entry.content, label) == ("t#2", expected, "spam")


@pytest.mark.parametrize("title", ["", "My texts\n"])
def test_quotes_in_a_tsv_do_not_join_rows(title, table):
    assert table(title + 'ham\t"a b\nspam\tc d"\n') == [('"a b', "ham"), ('c d"', "spam")]


def test_rows_above_the_data_are_reported(table, skipped, caplog):
    assert table("My texts\nv1,v2\n" + BODY) == ROWS
    assert skipped() == ["title row"]
    assert "row 2 is read as the header" in caplog.text


def test_a_very_long_cell(table):
    assert table(CLEAN + "spam," + "win " * 500_000)[-1] == (("win " * 500_000).strip(), "spam")


AMBIGUOUS = "class,category,text,body\nham,a,b c,d e\nspam,a,f g,h i\n"


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (AMBIGUOUS, {}, "'class', 'category' could each be the label.*`label_column`"),
        (AMBIGUOUS, {"label_column": "class"}, "'text', 'body' could each be.*`text_column`"),
        (AMBIGUOUS, {"label_column": "kind"}, "no column 'kind'"),
        (CLEAN, {"text_column": "1"}, "different columns"),
        (CLEAN + 'ham,"never closed\nspam,lost\n', {}, "row 5 has an unmatched quote"),
        ("0,0.5,1\n0,0.25,0\n", {}, "only numbers"),
        ('{"text": "a", "label": 1}\n\n{"text": "b"\n', {}, "line 3 is not a JSON object"),
        ('[{"text": "a", "label": 1}]', {}, "save it as JSON Lines"),
        ('{"text":{"0":"a b","1":"c"},"label":{"0":1,"1":0}}\n', {}, "one nested JSON object"),
        ('{"columns":["text","label"],"data":[["a b",1]]}', {}, "one nested JSON object"),
        ('[["a b",1],["c d",0]]', {}, "save it as JSON Lines"),
        ("% Weka\n@RELATION mail\n@data\n'a b',spam\n'c d',ham\n", {}, "ARFF"),
        (b"PAR1\x15\x04ham,a b\nspam,c d\n", {}, "binary data"),
        ("type,verdict,text\nsms,ham,a b\nsms,spam,c d\nmms,ham,e f\n", {}, "'type', 'verdict'"),
        ("type,junk,text\nsms,0,a b\nsms,1,c d\nmms,0,e f\n", {}, "'type', 'junk' could"),
        ("text,approved\n" + NUMBERED, {}, "whether 1 or true is spam.*`label_column`"),
        ("text,is_genuine\n" + NUMBERED, {"label_column": "2"}, "is_spam or is_ham$"),
        ("label,text\n" + "".join(f"c{n},a b\n" for n in range(201)), {}, "201 distinct values"),
        (CLEAN + "ham,Привет, друг\n", {"encoding": "ascii"}, "not ascii"),
        ("id,label\n7,ham\n8,spam\n", {}, "no column looks like the text"),
        ("text,label\n,ham\n,spam\n", {}, "no column looks like the text"),
        ("text,label\na b,work\nc, d,home\ne f,work\n", {}, "row 3 has more cells"),
        ("type,v,text\n" + "a,not spam,x\nb,not spam,y\na,spam,z\n" * 2, {}, "'type', 'v' could"),
        ("label,text\n", {}, "needs a label and a text"),
        ("", {}, "needs a label and a text"),
        (b"\1\0\2", {}, "save a table as CSV"),
    ],
)
def test_refusals_name_the_cause(content, options, cause, table):
    with pytest.raises(SourceError, match=cause):
        table(content, **options)


@pytest.mark.parametrize("name", ["is_legit", "is_not_spam", "NonSpam", "ham"])
def test_true_is_ham_where_the_name_says_so(name, table):
    assert table(f"text,{name}\na b,1\nc d,0\n") == [("a b", "ham"), ("c d", "spam")]


def test_a_text_that_is_a_column_name_is_no_header(table):
    assert table(BODY + "ham,message\n") == [*ROWS, ("message", "ham")]
    assert table("Exported,2026\ntext,label\n" + NUMBERED) == ROWS


def test_true_is_spam_in_a_chosen_column(table):
    assert table("text,verdict\n" + NUMBERED, label_column="verdict") == ROWS


@pytest.mark.parametrize("value", ["NA", "#N/A", "null", "None", "?", "unlabelled"])
def test_a_missing_value_is_no_label(value, table, skipped):
    assert table(f"text,label\n{NUMBERED}a b,{value}\nc d,{value}\n") == ROWS
    assert skipped() == ["row with a missing or invalid label"] * 2


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "明天中午一起吃饭"),
        ("big5", "明天中午一起吃飯"),
        ("shift_jis", "メールをください"),
        ("euc-kr", "내일 점심 먹자"),
        ("cp1251", "Привет, как дела?"),
    ],
)
def test_another_encoding_must_be_named(encoding, text, table):
    content = f"label,text\nham,{text}\nspam,Win now\n".encode(encoding)
    with pytest.raises(SourceError, match="`encoding`"):
        table(content)
    assert table(content, encoding=encoding) == [(text, "ham"), ("Win now", "spam")]


def test_a_stray_byte_garbles_no_other_text(table, caplog):
    content = CLEAN.encode() + b"spam,Win \xff cash\n"
    with pytest.raises(SourceError, match="`encoding`"):
        table(content)
    assert table(content, encoding="utf-8") == [*ROWS, ("Win \ufffd cash", "spam")]
    assert "were replaced: 1" in caplog.text


@pytest.mark.parametrize("text", ["Grüße aus Köln", "« Été » à côté", "informação", "“£5” — €6…"])
def test_western_text_needs_no_option(text, table):
    assert table(f"label,text\nham,{text}\n".encode("cp1252")) == [(text, "ham")]


@pytest.mark.parametrize("encoding", ["klingon", "hex"])
def test_an_unknown_encoding(encoding, table):
    with pytest.raises(UsageError, match="must name a text encoding"):
        table(CLEAN, encoding=encoding)


@pytest.mark.parametrize(
    "content", [b"PAR1\x15\0", b"@relation a\n@data\n", b'{"text":{"0":"a b","1":"c d"}}']
)
def test_an_unsupported_table_gets_no_verdict(content, tree):
    with pytest.raises(SourceError, match=r"save (it|a table) as"):
        list(read_source(tree({"a": content}) / "a"))


def test_options_select_the_columns(table):
    assert table(AMBIGUOUS, label_column="Class", text_column="4") == [
        ("d e", "ham"),
        ("h i", "spam"),
    ]


TEXTS = st.text(alphabet='ab ,;|\t\n"é', max_size=12).map(lambda text: f"x{text}y")


@given(
    st.lists(st.tuples(TEXTS, st.sampled_from(["spam", "ham"])), min_size=1),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_csv_writes_is_read_back(rows, delimiter, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("text", "label"), *rows])
    pairs = read_table("t", text.getvalue().encode(), TableOptions())
    assert [(entry.content.body, label) for entry, label in pairs] == rows


@pytest.mark.slow
@pytest.mark.parametrize(("name", "ham"), [("SMSSpamCollection", 4827), ("kaggle-spam.csv", 4825)])
def test_public_tables_need_no_option(name, ham, corpora):
    labels = Counter(label for _, label in read_corpus(corpora / "tables" / name))
    assert labels == {"ham": ham, "spam": 747}


@pytest.mark.parametrize("name", ["table", "table.csv"])
@pytest.mark.parametrize("saved", SAVED)
def test_a_source_has_the_same_rows_as_a_corpus(saved, name, tree):
    content = SAVED[saved]
    path = tree({name: content.encode() if isinstance(content, str) else content}) / name
    expected = [entry for entry, _ in read_corpus(path)]
    assert list(read_source(path))[:3] == expected
    assert as_message(expected[1].source).body == "Win now"


QUOTED = '"Lunch, at the café?"\nWin now\nSee you\n'
UNLABELLED = {
    "one column": "text\n" + QUOTED,
    "one column, no header": QUOTED,
    "one column, unquoted": "Text\n" + QUOTED.replace('"', ""),
    "one column, title": "My texts\n\ntext\n" + QUOTED,
    "Markdown fence": f"```csv\ntext\n{QUOTED}```\n",
    "empty columns": ("text\n" + QUOTED).replace("\n", ",,\n"),
    "empty label column": "text,label\n" + QUOTED.replace("\n", ",\n"),
    "some labels": 'label,text\n,"Lunch, at the café?"\nspam,Win now\n,See you\n',
    "ids": "id,text\n1,Lunch, at the café?\n2,Win now\n3,See you\n",
    "ids, unknown names": "key;tweet\n1;Lunch, at the café?\n2;Win now\n3;See you\n",
    "ids, no header": "7\tLunch, at the café?\n8\tWin now\n9\tSee you\n",
    "JSON Lines": "".join(json.dumps({"text": text}) + "\n" for text, _ in ROWS),
}


@pytest.mark.parametrize("saved", UNLABELLED)
def test_rows_need_no_label_in_a_source(saved, tree):
    path = tree({"a.csv": UNLABELLED[saved].encode()}) / "a.csv"
    assert [entry.content.body for entry in read_source(path)] == [text for text, _ in ROWS]


def test_column_options_in_a_source(tree):
    path = tree({"a": AMBIGUOUS.encode()}) / "a"
    with pytest.raises(SourceError, match="`text_column`"):
        list(read_source(path))
    assert [entry.content.body for entry in read_source(path, text_column="body")] == ["d e", "h i"]
    assert as_message(f"{path}#3", text_column="text").body == "f g"


def test_a_table_of_other_labels_needs_no_suffix(tree):
    path = tree({"a": b"work\ta b\nhome\tc d\nwork\te f\nhome\tg h\n"}) / "a"
    assert [entry.content.body for entry in read_source(path)] == ["a b", "c d", "e f", "g h"]


@pytest.mark.parametrize(
    "text",
    [
        "Dear Bo,\n\nThanks, see you at noon.\n\nBest,\nAna\n",
        "Yes, please\nNo, thanks\n",
        "Text, call or write\nAny time, day or night\n",
        "Subject: results\n\nham,a b\nspam,c d\n",
    ],
)
def test_text_with_commas_is_one_message(text, tree):
    assert [entry.content for entry in read_source(tree({"a": text.encode()}) / "a")] == [
        text.encode()
    ]


def test_a_table_among_other_files_is_skipped(tree, skipped):
    root = tree({"a.csv.gz": gzip.compress(CLEAN.encode()), "b.jsonl": b"{}", "c": b"Hello"})
    assert [entry.content for entry in read_source(root)] == [b"Hello"]
    assert ["a table" in reason for reason in skipped()] == [True, True]


def test_a_table_as_a_source_of_one_label(tree):
    root = tree({"unlabelled.csv": QUOTED.encode(), "labelled.csv": CLEAN.encode()})
    assert [label for _, label in read_labelled(root / "unlabelled.csv", "spam")] == ["spam"] * 3
    with pytest.raises(SourceError, match="labels of its own"):
        list(read_labelled(root / "labelled.csv", "spam"))
    [(entry, label)] = read_labelled(root / "labelled.csv#3", "ham")
    assert (entry.content.body, entry.is_explicit, label) == ("Win now", True, "ham")


@given(st.lists(st.tuples(st.text().map(lambda text: f"x{text}y"), st.booleans()), min_size=1))
def test_what_json_writes_is_read_back(rows):
    lines = (json.dumps({"text": text, "label": spam}, ensure_ascii=False) for text, spam in rows)
    pairs = read_table("t", "\n".join(lines).encode(), TableOptions(), requires_labels=True)
    assert [(entry.content.body, label == "spam") for entry, label in pairs] == [
        (text.replace("\r\n", "\n").replace("\r", "\n"), spam) for text, spam in rows
    ]
