"""Coverage-guided fuzzing of one reader: python -m tests.fuzzing alerts -max_total_time=120

The other arguments go to libFuzzer. It saves an input that fails as `crash-*`: add it to test_findings.py.
"""

import os
import random
import re
import sys
import tempfile
from pathlib import Path

# What random bytes seldom spell, and readers trip on.
WORDS = r"""
\u0000 \ud800 \0 \U00110000 "\ud800" "\0" 1e999 -1e18 0 -1 NaN null true [] {} [[1]] {"a":1} "" &a *a <<:
!!binary İ ß ² ٣ %eth0 ::ffff:1.2.3.4 fe80::1%a /0 9999-12-31T23:59:59-23:59 0001-01-01 +99:99 \\ = * .. //[
"""
MORE_WORDS = ["", " ", "\u2028", "\x85", "\ufeff", "9" * 30, "9" * 4400, "İ" * 230, "[" * 120]
ODD = [word.encode() for word in WORDS.split() + MORE_WORDS]
VALUES = [re.compile(pattern) for pattern in (rb'"[^"\n]*"', rb'[^,;\t\n"{}\[\]]+', rb"\w+")]


def main():
    import atheris
    import django

    def mutate(data, most, seed):
        """Half the time, changes one whole value: damaged bytes are mostly refused at the door."""
        choose = random.Random(seed)
        values = list(choose.choice(VALUES).finditer(data))
        if not values or choose.random() < 0.5:
            return atheris.Mutate(data, most)
        old, new = choose.choice(values), choose.choice([choose.choice(ODD), choose.choice(values)[0]])
        return (data[: choose.choice([*old.span(), old.start()])] + new + data[old.end() :])[:most]

    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    with atheris.instrument_imports(include=["triage", "kb"]):
        django.setup()
        from tests.fuzzing.readers import READERS

    if len(sys.argv) < 2 or sys.argv[1] not in READERS:
        sys.exit(f"Name a reader: {', '.join(READERS)}")
    check, seeds = READERS[sys.argv[1]]
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(seed)
        arguments = [sys.argv[0], "-timeout=10", "-max_len=8192", *sys.argv[2:], corpus]
        atheris.Setup(arguments, check, custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
