"""Coverage-guided fuzzing of the readers: python -m tests.triage.formats.fuzz -max_total_time=120"""

import json
import sys
import tempfile
from pathlib import Path


def main():
    import atheris

    with atheris.instrument_imports(include=["triage"]):
        from tests.triage.formats.test_properties import SEEDS, check

    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(SEEDS):
            Path(corpus, str(number)).write_text(seed if isinstance(seed, str) else json.dumps(seed))
        atheris.Setup([*sys.argv, "-timeout=5", corpus], check)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
