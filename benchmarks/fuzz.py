"""Mutate the mail cases at random, and save each input on which the parser raises or is slow.

python benchmarks/fuzz.py SECONDS OUTPUT_DIRECTORY [SEED]
"""

import sys
import time
import traceback
from pathlib import Path
from random import Random

from naivebayes import parse_message
from naivebayes.errors import SourceError
from naivebayes.mail import compute_identity
from naivebayes.mail.parsing.normalization import normalize_text
from naivebayes.storage.format1 import parse_format1_message

CASES = Path(__file__).parents[1] / "tests" / "mail" / "parsing" / "cases"
MAX_LENGTH = 50_000
MAX_CPU_SECONDS = 1
_FRAGMENT_TEXT = r"""( ) { } [ ] " ' \ ; : , @ * > + ~ # . % = == /* */ <!-- --> &#0; &#xd800; =? ?=
    <style> </style> <table> <div> </div> <body> @media !important 1e999 -1e999 0 rem rgb( hsl( hwb(
    color( lab( var( url( rect( scale( none color: background: font: margin: padding: transform:
    clip: opacity: overflow:hidden; utf-7 utf-16 utf-32 euc-jp iso-2022-jp iso-2022-kr hz-gb-2312
    charset= charset*= name*0*= start= boundary= x-uue base64 message/rfc822 multipart/related
    :has( :not( :is( :nth-child( :lang( | <svg> <bdo> <![CDATA[
    message/delivery-status multipart/digest а ᴀ"""
FRAGMENTS = [*_FRAGMENT_TEXT.encode().split(), b"\n", b"\n\n", b" ", b"\r", b"\0", b"\x1b", b"\xff"]


def mutate(raw: bytes, seeds: list[bytes], random: Random) -> bytes:
    # Most positions follow a delimiter, where a parser expects a new value.
    positions = [index + 1 for index, byte in enumerate(raw[:2000]) if byte in b':;={}"\n>']
    start = random.choice([*positions, *random.choices(range(len(raw) + 1), k=20)])
    other = random.choice(seeds)
    offset = random.randrange(len(other))
    insertion = random.choice(
        [
            b"",
            random.randbytes(random.randint(1, 4)),
            b"".join(random.choices(FRAGMENTS, k=random.randint(1, 5))),
            other[offset : offset + random.randint(1, 200)],
        ]
    )
    repetitions = 2000 if random.random() < 0.01 else 1
    end = start + random.choice([0, 0, 1, 5, 10])
    return (raw[:start] + insertion * repetitions + raw[end:])[:MAX_LENGTH]


def check_input(raw: bytes) -> None:
    start = time.process_time()
    compute_identity(raw)
    parsed = parse_message(raw)
    for message in filter(None, [parsed, parsed.full_reading, parse_format1_message(raw)]):
        texts = [message.subject, message.sender, normalize_text(message.body, MAX_LENGTH)]
        "".join(texts + message.recipients + message.links).encode()  # raises on a lone surrogate
    if time.process_time() - start > MAX_CPU_SECONDS:
        raise TimeoutError(f"{len(raw)} bytes took more than {MAX_CPU_SECONDS} s")


def main(seconds: float, output_directory: Path, seed: int) -> int:
    random = Random(seed)
    seeds = [path.read_bytes() for path in sorted(CASES.glob("*.eml"))]
    output_directory.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + seconds
    input_count = failure_count = 0
    while time.monotonic() < deadline:
        raw = random.choice(seeds)
        for _ in range(random.randint(1, 8)):
            raw = mutate(raw, seeds, random)
        input_count += 1
        try:
            check_input(raw)
        except SourceError:
            pass
        except Exception:
            failure_count += 1
            (output_directory / f"{input_count}.eml").write_bytes(raw)
            (output_directory / f"{input_count}.txt").write_text(traceback.format_exc())
    print(f"{input_count:,} inputs, {failure_count} failures")
    return failure_count


if __name__ == "__main__":
    seed = int(sys.argv[3]) if sys.argv[3:] else 0
    sys.exit(bool(main(float(sys.argv[1]), Path(sys.argv[2]), seed)))
