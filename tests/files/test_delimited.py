import csv
import gzip

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tabveil
from tabveil.files import read_file, write_file

TEXTS = {
    "plain": "a,b\n1,x\n2,y\n",
    "padded decimals": "fee,n\n1.50,1\n12.00,2\n",
    "codes with zeros": "district,n\n0042,1\n5230,2\n",
    "a word for missing": "a,b\nNA,1\n3,2\n",
    "integers with gaps": "a,b\n,1\n3,2\n",
    "booleans": "a,b\nTRUE,1\nFALSE,2\n",
    "infinities": "a,b\nInfinity,1\n0.5,2\n",
    "beyond a float": "a,b\n18446744073709551615,1\n3,2\n",
    "quotes": 'a,b\n"x, ""y""\nz",1\nw,2\n',
    "semicolons and CRLF": "a;b\r\n1;x\r\n2;y\r\n",
    "byte-order mark": "\ufeffa,b\n1,é\n2,ø\n",
    "empty and repeated headers": ",a,a\n1,2,3\n4,5,6\n",
}


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_a_file_comes_back_byte_for_byte(text, tmp_path):
    (tmp_path / "in.csv").write_bytes(text.encode())
    frame, found = read_file(tmp_path / "in.csv")
    write_file(frame, tmp_path / "out.csv", found)
    assert len(frame) == 2
    assert (tmp_path / "out.csv").read_bytes() == text.encode()


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.CSV.gz", "t.tsv.bz2", "t.csv.xz", "t.csv.zst", "t.parquet"])
def test_every_suffix_holds_the_same_table(name, patients, tmp_path):
    write_file(patients, tmp_path / name, None)
    pd.testing.assert_frame_equal(tabveil.read(tmp_path / name), patients)


@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=20))
def test_floats_survive_as_text(tmp_path_factory, numbers):
    path = tmp_path_factory.mktemp("floats") / "t.csv"
    write_file(pd.DataFrame({"x": numbers, "y": 1}), path, None)
    assert tabveil.read(path)["x"].tolist() == numbers


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", b"\x00\x01SECRET" * 50, "not a .*text table"),
        ("t.csv", b"a,b\n1,2\nSECRET,3,4\n", "Row 3 .* has 3 cells"),
        ("t.csv.gz", gzip.compress(b"a,b\nSECRET,2\n" * 99)[:-20], "not a complete .gz"),
        ("t.parquet", b"SECRET", "not a complete Parquet"),
        ("t.docx", b"SECRET", "Use one of .csv"),
        ("t.csv.zip", b"SECRET", "Unpack the archive"),
    ],
    ids=["empty", "binary", "ragged", "cut short", "false Parquet", "unknown suffix", "archive"],
)
def test_a_bad_file_is_refused_without_quoting_it(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(tabveil.InputError, match=cause) as caught:
        tabveil.read(tmp_path / name)
    assert "SECRET" not in str(caught.value)


WORDS = st.text('aøé ,;|"\n', max_size=5).map("a{}x".format)


@given(
    st.lists(st.tuples(WORDS, st.integers(-9999, 9999), st.integers(-9999, 9999)), min_size=6, max_size=20),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", "."), ("|", ".")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_dialect_gives_the_same_table(tmp_path_factory, rows, marks, encoding, newline, quoting):
    real = pd.DataFrame(rows, columns=["place", "count", "fee"]).assign(fee=lambda frame: frame["fee"] + 0.25)
    path = tmp_path_factory.mktemp("dialects") / "t.csv"
    options = {"sep": marks[0], "decimal": marks[1], "encoding": encoding, "lineterminator": newline}
    real.to_csv(path, index=False, quoting=quoting, **options)
    pd.testing.assert_frame_equal(tabveil.read(path), real)
