import gzip
from io import BytesIO

import pytest

from triage.evaluation.labels import BadLabels, Label, labels_in

PLAIN = "record,time,label,step,twin\n1,1773144000,attack,scan,0\n2,1773144000,benign,,1\n"


@pytest.mark.parametrize(
    "data",
    [
        PLAIN.encode(),
        gzip.compress(PLAIN.encode()),
        PLAIN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        ("Our labels\n\n" + PLAIN.replace(",", ";") + ";;;;\n").encode("utf-8-sig"),
        b"Record,Time,Label,Step,Twin\n"
        b"1.0,2026-03-10T12:00:00Z, Attack ,scan,FALSE\n2,1773144000000,benign,,TRUE",
    ],
)
def test_labels_as_spreadsheets_save_them(data):
    assert labels_in(BytesIO(data), "labels") == {
        1: Label(1, 1773144000, "attack", "scan", "#1", False),
        2: Label(2, 1773144000, "benign", "", "#2", True),
    }


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"id,verdict\n1,attack", "needs the columns record and label"),
        (b"record,label\n1,attack\n1,benign", "row 2 under the header: record 1 already has another label"),
        (b"record,label\n0,attack", "whole number from 1"),
        (b"record,label\n1,attack,more", "3 cells"),
        (b"record,label,twin\n1,benign,2", "write 1 or 0"),
        (gzip.compress(PLAIN.encode())[:-9], "cut short"),
    ],
)
def test_a_bad_label_file_is_refused_whole(data, cause):
    with pytest.raises(BadLabels, match=cause):
        labels_in(BytesIO(data), "labels")
