import shutil
import stat

import pytest

from naivebayes.evaluation import compare, evaluate
from naivebayes.evaluation.report import write_report

UNTRUSTED_TEXTS = [
    "<script>document.title = 'ran'</script>",
    '"><img src="http://127.0.0.1:9/x" onerror="document.title = \'ran\'">',
    "</style><link rel=stylesheet href=http://127.0.0.1:9/x> {{ 7*7 }} $\\frac{$ \x1b[2J \u202e",
]


def test_the_report_opens_with_the_result_and_its_corpora(sample, tmp_path):
    evaluation = evaluate(sample / "train", sample / "test", recipe="classic")
    write_report(tmp_path / "report.html", evaluation)
    opening = (tmp_path / "report.html").read_text("utf-8").partition("<h2>")[0]
    assert f"{evaluation.metrics.errors} wrong of 40 messages" in opening
    assert f"Trained on {sample / 'train'} (109 messages: 58 ham, 51 spam)" in opening
    assert f"Tested on {sample / 'test'} (40 messages: 20 ham, 20 spam)" in opening


@pytest.mark.parametrize("exists", [False, True])
def test_the_report_is_readable_by_its_owner_alone(sample, tmp_path, exists):
    report = tmp_path / "report.html"
    if exists:
        report.write_text("old " * 100_000)
        report.chmod(0o644)
    write_report(report, compare(["svm"], sample / "test", folds=2))
    assert stat.S_IMODE(report.stat().st_mode) == 0o600
    page = report.read_text("utf-8")
    assert f"Cross-validated on {sample / 'test'} (40 messages" in page
    assert page.endswith("</html>")


@pytest.mark.parametrize("labels", [2, 20])
@pytest.mark.slow
def test_the_report_runs_no_script_and_makes_no_request(cli, tmp_path, labels):
    sync_api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    names = [f"<img src=x onerror=alert({n})>$^$" for n in range(labels)]
    for split, shift in ("train", 0), ("test", 1):  # so every test message is a mistake
        for n, name in enumerate(names):
            directory = tmp_path / split / name
            directory.mkdir(parents=True)
            for k, text in enumerate(UNTRUSTED_TEXTS):
                topic = f"topic{chr(97 + (n + shift) % labels)}x"
                (directory / f"<svg onload=alert({k})>").write_text(
                    f"Subject: {text}\n\n{topic} {text}"
                )
    report = tmp_path / "report.html"
    cli("compare", tmp_path / "train", tmp_path / "test", "--report", report)
    # The page must be safe by its escaping alone, without its content security policy.
    page_text = report.read_text(encoding="utf-8")
    report.write_text(page_text.replace("Content-Security-Policy", "x"), encoding="utf-8")

    with sync_api.sync_playwright() as playwright:
        offline_flags = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=chromium, args=offline_flags).new_page()
        events = []
        page.on("request", lambda request: events.append(request.url))
        page.on("dialog", lambda dialog: (events.append("dialog"), dialog.dismiss()))
        page.goto(report.as_uri())
        assert events == [report.as_uri()]
        assert page.title() == "Evaluation of default"
        assert page.locator("script, link, svg").count() == 0
        assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 3
        assert page.locator("article mark").count() > 0
        visible_text = page.inner_text("body")
    assert names[0] in visible_text
    assert any(text[:20] in visible_text for text in UNTRUSTED_TEXTS)
    assert not {"\x1b", "\u202e"} & set(page_text)
