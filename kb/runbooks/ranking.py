"""The one ranking behind triage and search.

Sharing a word with an alert's title does not make a chunk relevant, so a chunk first needs a reason
(`_reasons`). Those that have one are ordered by BM25, plus the weight of their reasons.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from kb.runbooks import vocabulary
from kb.runbooks.terms import Fields, is_indicator, parent_techniques, terms

MAX_QUERY_CHARACTERS = 4000
MAX_QUERY_TERMS = 64
COVERAGE = 0.7  # the share of a query's weight that a chunk must hold, lacking any other reason
TYPICAL_LENGTH = 80
SAME_DOCUMENT = 0.9  # each further chunk of a document counts for less, so a second runbook gets a place

_COMMON = frozenset(terms(vocabulary.COMMON))
_AMBIGUOUS = frozenset(terms(vocabulary.AMBIGUOUS))
_PRACTICAL = frozenset(terms(vocabulary.PRACTICAL))
_PERIPHERAL = frozenset(terms(vocabulary.PERIPHERAL))


def _common(term: str) -> bool:
    return term in _COMMON or (term.isascii() and len(term) < (4 if term.isdigit() else 2))


@dataclass(frozen=True)
class Query:
    words: list[str]
    indicators: frozenset[str]
    parents: frozenset[str]
    telling: frozenset[str]  # words that name a topic by themselves
    pairs: frozenset[tuple[str, str]]

    @classmethod
    def parse(cls, text: str) -> "Query":
        text = text[:MAX_QUERY_CHARACTERS]
        found = terms(text, query=True)
        indicators = frozenset([term for term in found if is_indicator(term)][:MAX_QUERY_TERMS])
        words = [term for term in found if not is_indicator(term)][:MAX_QUERY_TERMS]
        telling = frozenset(w for w in words if not _common(w) and w not in _AMBIGUOUS and len(w) > 1)
        parents = frozenset(parent_techniques(text)[:MAX_QUERY_TERMS]) - indicators
        return cls(words, indicators, parents, telling, frozenset(pairwise(words)))

    @property
    def terms(self) -> frozenset[str]:
        return self.indicators | self.parents | frozenset(self.words)


class Candidate(NamedTuple):
    chunk_id: int
    version_id: int
    kind: str
    terms: str


def rank(query: Query, candidates: Sequence[Candidate], total: int) -> list[Candidate]:
    """The relevant candidates, best first. They are all that hold a term of the query, of `total` chunks."""
    wanted = query.terms
    fields = [Fields.unpack(candidate.terms) for candidate in candidates]
    held = [wanted.intersection(f.subject + f.heading + f.body) for f in fields]
    spread = Counter(term for found in held for term in found)
    # The added 20 keep a small library from making every word that it holds look worthless.
    weights = {
        term: math.log(1 + (total + 20) / (spread[term] + 1)) * (0.4 if _common(term) else 1)
        for term in wanted
    }
    scored = []
    for candidate, chunk, found in zip(candidates, fields, held, strict=True):
        if reasons := _reasons(query, chunk, found, weights):
            scored.append(((reasons + _bm25(chunk, found, weights)) * _usefulness(chunk), candidate))
    places: Counter[int] = Counter()
    spaced = []
    for score, candidate in sorted(scored, key=_best_first):
        spaced.append((score * SAME_DOCUMENT ** places[candidate.version_id], candidate))
        places[candidate.version_id] += 1
    return [candidate for _, candidate in sorted(spaced, key=_best_first)]


def _best_first(scored: tuple[float, Candidate]) -> tuple[float, int]:
    return -scored[0], scored[1].chunk_id


def _reasons(query: Query, chunk: Fields, found: frozenset[str], weights: dict[str, float]) -> float:
    """Zero unless the chunk is about something that the query names."""
    subject = set(query.telling.intersection(chunk.subject))
    subject.update(*query.pairs.intersection(pairwise(chunk.subject)))
    section = set(query.telling.intersection(chunk.heading)) | _phrases(query, chunk.heading)
    passing = set(query.telling.intersection(chunk.names)) | _phrases(query, chunk.body)

    def weigh(some: set[str] | frozenset[str]) -> float:
        return math.fsum(weights[term] for term in some)  # exact, so the order of a set cannot matter

    return (
        4 * weigh(query.indicators & found)
        + 2 * weigh((query.indicators | query.parents).intersection(chunk.subject))
        + 3 * weigh(subject)
        + 1.5 * weigh(section - subject)
        + 0.5 * weigh(passing | (query.parents & found))
        + (weigh(found) if _covers(query, chunk, found, weights) else 0)
    )


def _phrases(query: Query, field: list[str]) -> set[str]:
    shared = query.pairs.intersection(pairwise(field))
    return {term for pair in shared if not all(map(_common, pair)) for term in pair}


def _covers(query: Query, chunk: Fields, found: frozenset[str], weights: dict[str, float]) -> bool:
    words = set(query.words)
    if not words:
        return False
    if all(map(_common, words & found)):
        # Common words turn up together by chance, so they count only all at once and side by side.
        run = f" {' '.join(query.words)} "
        return words <= found and any(run in f" {' '.join(field)} " for field in chunk)
    held = math.fsum(weights[word] for word in words & found)
    return held >= COVERAGE * math.fsum(weights[word] for word in words)


def _bm25(chunk: Fields, found: frozenset[str], weights: dict[str, float]) -> float:
    damping = 1.2 * (0.5 + 0.5 * len(chunk.body) / TYPICAL_LENGTH)
    counts = {term: chunk.body.count(term) + chunk.heading.count(term) for term in found}
    return math.fsum(weights[term] * 2.2 * count / (count + damping) for term, count in counts.items())


def _usefulness(chunk: Fields) -> float:
    if _PERIPHERAL.intersection(chunk.heading) or len(chunk.body) < 5:
        return 0.6
    return 1.25 if _PRACTICAL.intersection(chunk.heading) else 1
