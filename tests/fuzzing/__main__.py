"""Coverage-guided fuzzing of one reader: python -m tests.fuzzing alerts -max_total_time=120

The other arguments go to libFuzzer. It saves an input that fails as `crash-*`: add that to FINDINGS.
"""

import os
import sys
import tempfile
from pathlib import Path

# What random bytes seldom spell, and readers trip on.
WORDS = [
    *r'\u0000 \ud800 \0 \U00110000 1e999 -1e18 NaN null true [] {} [[1]] {"a":1} "" &a *a <<: !!binary'.split(),
    *"İ ß ² ٣ \u2028 \x85 \ufeff %eth0 ::ffff:1.2.3.4 /0 9999-12-31T23:59:59-23:59 0001-01-01 +99:99".split(" "),
    "9" * 30,
    "İ" * 30,
    "[" * 60,
]


def main():
    import atheris
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    with atheris.instrument_imports(include=["triage", "kb"]):
        django.setup()
        from tests.fuzzing.readers import READERS

    if len(sys.argv) < 2 or sys.argv[1] not in READERS:
        sys.exit(f"Name a reader: {', '.join(READERS)}")
    check, seeds = READERS[sys.argv[1]]
    with tempfile.TemporaryDirectory() as corpus, tempfile.NamedTemporaryFile("w", buffering=1) as words:
        for word in WORDS:
            print('"', *(f"\\x{byte:02x}" for byte in word.encode()), '"', sep="", file=words)
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(seed)
        options = ["-timeout=10", "-len_control=0", f"-dict={words.name}"]
        atheris.Setup([sys.argv[0], *options, *sys.argv[2:], corpus], check)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
