import json

import pytest

torch = pytest.importorskip("torch", reason="PyTorch is not installed")

from naivebayes.baselines import create, training  # noqa: E402
from naivebayes.errors import SourceError  # noqa: E402
from naivebayes.mail import Message  # noqa: E402

MESSAGES = [Message(body="winning prizes"), Message(body="lunch meeting")]
LABELS = ["spam", "ham"]


@pytest.mark.parametrize(
    ("message", "stems"),
    [
        (
            Message(subject="Ignored", body="The WINNING prizes, at http://a.example/b!"),
            ["win", "prize"],
        ),
        (Message(subject="Meetings", body=" \n"), ["meet"]),
        (Message(subject="", body="..."), []),
    ],
)
def test_lstm_reads_the_body_or_else_the_subject(message, stems):
    assert create("lstm").model.extract_features(message) == stems


def test_lstm_gives_an_empty_message_the_majority_label():
    for majority_label in LABELS:
        classifier = create("lstm").fit([*MESSAGES, Message()], [*LABELS, majority_label])
        assert classifier.predict([Message()]) == [majority_label]


def test_lstm_starts_each_stem_from_its_most_frequent_glove_word(tmp_path):
    glove = tmp_path / "glove.txt"
    glove.write_text("the 9 9 9\nprizes 1 2 3\nprize 7 7 7\nlunch -4 -5 -6\n")
    model = create("lstm", glove=glove).fit(MESSAGES, LABELS).model
    embedding = {
        w: model.network.embedding.weight[n].tolist() for w, n in model.word_indices.items()
    }
    # Ten steps of Adam move a weight by about 0.01.
    assert embedding["prize"] == pytest.approx([1, 2, 3], abs=0.05)
    assert embedding["lunch"] == pytest.approx([-4, -5, -6], abs=0.05)
    assert 0 < max(map(abs, embedding["win"])) < 1


def test_a_missing_glove_file_is_reported_before_training(tmp_path):
    with pytest.raises(SourceError, match=r"absent\.txt"):
        create("lstm", glove=tmp_path / "absent.txt")


@pytest.mark.parametrize("name", ["lstm", "mlp"])
@pytest.mark.slow
def test_training_is_reproducible_and_preserves_the_random_state(name):
    first = create(name).fit(MESSAGES, LABELS).model.network.state_dict()
    torch.rand(1)
    state = torch.get_rng_state()
    second = create(name).fit(MESSAGES, LABELS).model.network.state_dict()
    assert torch.equal(state, torch.get_rng_state())
    assert all(torch.equal(first[key], second[key]) for key in first)


def test_early_stopping_restores_the_best_epoch():
    network, errors, biases = torch.nn.Linear(1, 1), [5, 3, 3, 4, 4, 0], []

    def compute_error(epoch):
        biases.append(network.bias.item())
        return errors[epoch]

    history = training.train_network(
        network,
        lambda epoch: [network.bias.sum()],
        compute_error,
        max_epochs=6,
        max_epochs_without_improvement=3,
    )
    assert history == [5, 3, 3, 4, 4]
    assert biases.index(network.bias.item()) == 2


@pytest.mark.slow
def test_mlp_learns_table_rows_and_logs_for_tensorboard(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    rows = [[0.0] * 57, [1.0] * 57]
    classifier = create("mlp", logs=tmp_path).fit(rows, LABELS)
    assert classifier.predict(rows) == LABELS
    log = EventAccumulator(str(tmp_path)).Reload()
    assert [event.value for event in log.Scalars("error rate")] == classifier.model.history
    assert log.Scalars("loss")[-1].value < log.Scalars("loss")[0].value


@pytest.mark.slow
def test_compare_gives_the_spambase_table_to_mlp_alone(cli, tmp_path):
    table = tmp_path / "features.data"
    rows = ([n % 2 * 5] * 54 + [1, n + 1, 50, n % 2] for n in range(12))
    table.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    result = json.loads(cli("compare", table, "--with", "mlp", "--folds", 2, "--json").stdout)
    assert (result["mlp"]["total"], result["mlp"]["errors"]) == (12, 0)
    assert "only the mlp baseline" in cli("compare", table, "--with", "mlp,default", code=1).stderr
