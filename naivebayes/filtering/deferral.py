"""When a message in the inbox counts as ham. `train` and `sync` share this rule.

Spam that the filter missed lies in the inbox until the user deletes it. If it is learned as ham
meanwhile, the model is trained on its own errors. So a doubtful arrival is deferred until the user
has had time to act, and is forgotten if it is deleted soon after all.
"""

import time
from collections.abc import Callable, Container
from typing import Final, NamedTuple

from naivebayes.errors import SourceError
from naivebayes.filtering.account import MessageInfo
from naivebayes.inspection import MIN_RECOMMENDED_MESSAGES
from naivebayes.mail import Message
from naivebayes.predictor import Predictor
from naivebayes.storage.records import TokenizedMessage
from naivebayes.voting import SPAM, Verdict

HAM: Final = "ham"

# An arrival is doubtful from this P(spam) up. Nearly all missed spam is, and little ham.
DOUBTFUL_PROBABILITY: Final = 0.01
GRACE_SECONDS: Final = 7 * 24 * 3600
# Within the grace period, a message that is read or old must stay through this many runs.
MIN_RUN_COUNT: Final = 2
# With fewer messages under either label, the model's doubt carries no information.
MIN_MESSAGE_COUNT: Final = 20


class Observation(NamedTuple):
    first_seen_at: float
    run_count: int  # the runs that found the message in the inbox, up to MIN_RUN_COUNT


def has_messages(predictor: Predictor, min_count: int) -> bool:
    messages = predictor.model.messages
    return min(messages[SPAM], messages[HAM]) >= min_count


def classify_arrival(predictor: Predictor, content: bytes | Message) -> Verdict | None:
    """None for a message past a limit of the parser, which learning reports and skips."""
    try:
        return predictor.classify(content)
    except SourceError:
        return None


class Deferrals:
    """The doubtful arrivals of one inbox, during one run. Create it before anything is learned."""

    def __init__(self, predictor: Predictor, inbox_name: str) -> None:
        self.predictor, self.state_key = predictor, f"doubtful {inbox_name}"
        self.now = time.time()
        stored = predictor.model.get_state(self.state_key)
        self.is_first_run = stored is None
        self.previous = {bytes.fromhex(k): Observation(*v) for k, v in (stored or {}).items()}
        self.current: dict[bytes, Observation | None] = {}  # None once it is ham for good
        self.deferred: set[bytes] = set()
        if self.is_first_run:
            # A first training takes everything. So does a model that cannot yet tell which
            # messages it has learned, since it was migrated from format 1.
            is_migrated = predictor.model.get_state("has_legacy_records")
            self.is_active = has_messages(predictor, MIN_RECOMMENDED_MESSAGES) and not is_migrated
        else:
            self.is_active = has_messages(predictor, MIN_MESSAGE_COUNT)

    def should_defer(
        self, identity: bytes, message: MessageInfo, classify: Callable[[], Verdict | None] | None
    ) -> bool:
        """Observe a message in the inbox. `classify` is None if the model has learned it."""
        is_old = self.now - message.received_at >= GRACE_SECONDS
        observation = self.previous.get(identity)
        if observation is None:
            # Only a first run can rely on age: later, a message with an old date may be new here.
            if classify is None or not self.is_active or (self.is_first_run and is_old):
                return False
            verdict = classify()
            if verdict is None or verdict.probabilities[SPAM] < DOUBTFUL_PROBABILITY:
                return False
            observation = Observation(self.now, run_count=0)
        first_seen_at, run_count = observation
        if message.is_marked or self.now - first_seen_at >= GRACE_SECONDS:
            self.current[identity] = None
            return False
        self.current[identity] = Observation(first_seen_at, min(run_count + 1, MIN_RUN_COUNT))
        is_accepted = run_count >= MIN_RUN_COUNT and (message.is_seen or is_old)
        if classify is None or is_accepted:
            return False
        self.deferred.add(identity)
        return True

    def is_tracked(self, identity: bytes) -> bool:
        return self.current.get(identity) is not None

    def finish_run(self, filed: Container[bytes]) -> None:
        """Forget the doubtful ham that has left the inbox and is not `filed` elsewhere; save."""
        departed = self.previous.keys() - self.current.keys()
        deleted = [
            TokenizedMessage("", identity, packed_tokens=None)
            for identity, record in self.predictor.model.get_records(departed).items()
            if record.label == HAM and not record.is_explicit and identity not in filed
        ]
        if deleted:
            self.predictor.forget_many(deleted)
        state = {identity.hex(): list(value) for identity, value in self.current.items() if value}
        if state != self.predictor.model.get_state(self.state_key):
            self.predictor.model.set_state(self.state_key, state)
