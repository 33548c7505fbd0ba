"""Does an alert's title find the right runbook, and a routine title nothing?

python benchmarks/runbooks.py ../shared/data/runbooks
"""

import argparse
import os
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

import django
import yaml


def measure(folder: str) -> None:
    from django.utils import timezone

    from aisoc.database import ensure_migrated
    from aisoc.tenancy.access import Caller
    from aisoc.tenancy.services import tenant_named
    from kb.models import Chunk
    from kb.runbooks import files, library, retrieval

    ensure_migrated()
    tenant = tenant_named("benchmark")
    outcomes = list(library.ingest(Caller.operator(tenant), files.from_paths([folder])))
    seconds = []

    def sources(title: str) -> list[str]:
        start = time.process_time()
        found = retrieval.for_triage(tenant, title, timezone.now())
        seconds.append(time.process_time() - start)
        return [passage.source for passage in found.chunks]

    titles = yaml.safe_load(Path(__file__).with_name("runbook_titles.yaml").read_text())
    first, anywhere, silent = [], [], []
    for pattern, some in titles["attacks"].items():
        for title in some:
            found = sources(title)
            right = [bool(re.search(pattern, name, re.IGNORECASE)) for name in found]
            first.append(any(right[:1]))
            anywhere.append(any(right))
            if not first[-1]:
                print(f"missed: {title} -> {found}")
    for title in titles["routine"]:
        silent.append(not (found := sources(title)))
        if found:
            print(f"unrelated: {title} -> {found}")
    print(f"documents: {sum(bool(outcome.version) for outcome in outcomes)}")
    print(f"rejected files: {sum(outcome.status == 'rejected' for outcome in outcomes)}")
    print(f"refused chunks: {len(retrieval.refused(tenant))} of {Chunk.objects.count()}")
    for name, results in ("right runbook first", first), ("in the top three", anywhere), ("silent", silent):
        print(f"{name}: {sum(results)} of {len(results)}")
    print(f"CPU time a query: median {statistics.median(seconds) * 1000:.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    with tempfile.TemporaryDirectory() as home:
        os.environ.pop("DATABASE_URL", None)
        os.environ.update(AISOC_HOME=home, DJANGO_SETTINGS_MODULE="aisoc.settings")
        sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
        django.setup()
        measure(parser.parse_args().folder)
