import numpy as np
import pytest

from perception.progress.curves.curve import read_curve, read_references, write_curve
from taktsight_api.errors import BadInput
from tests.progress.puppet import references

CLEAN = "t,hand_x,hand_y\n0,1.5,2\n0.1,1.75,3\n0.2,2.125,4\n"


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "curve.csv"
    path.write_bytes(text.encode(encoding))
    return read_curve(path)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace("_y\n", "_y\n[s],m,m/s2\n"), "utf-8"),
        (CLEAN.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
        (CLEAN.replace(",", ";").replace(".", ","), "cp1252"),
        ("Bench 3, Tuesday\n\n" + CLEAN.upper() + ",,\n\n", "utf-8"),
        (CLEAN.replace("t,", "Time (s),").replace("_", " "), "utf-8"),
        (
            ",t,hand_x,hand_y,step\n0,7,1.5,2,pick\n1,7.1,1.75,3,pick\n2,7.2,2.125,4,step 2\n",
            "ascii",
        ),
        (
            CLEAN.replace("0.1,1.75,3\n", "0.1,1.75,\n0.1,9,9\n").replace("0.1,9,9", "0.1,,"),
            "ascii",
        ),
    ],
)
def test_a_curve_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    curve = read(tmp_path, text, encoding)
    assert curve.columns == ("hand_x", "hand_y")
    assert curve.t == pytest.approx([0, 0.1, 0.2])
    assert curve.values == pytest.approx(np.array([[1.5, 2], [1.75, 3], [2.125, 4]]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n", "missing the column 't'"),
        ("t,a\n", "no rows"),
        ("t\n0\n1\n", "no column of numbers"),
        ("t,a,A\n0,1,2\n", "'a' twice"),
        ("t,a\n0,1\n2,1\n1,1\n", "row 4, column 't': time runs backwards, from 2.0 to 1.0"),
        ("t,a\n0,1\n,1\n", "row 3, column 't': the time is missing"),
        ("t,a\n0,1\n1,oops\n2,3\n", "row 3, column 'a': 'oops' is not a number"),
        ("t,a\n0,1\n1,inf\n2,3\n", "row 3, column 'a'"),
        ("t,a\n0,1\n1,1e300\n", "too large"),
        ("t,a\n0,1\n1e9,2\n", "is 't' in seconds"),
    ],
)
def test_a_bad_curve_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(BadInput, match=r"curve\.csv") as refusal:
        read(tmp_path, text)
    assert cause in str(refusal.value)


def test_rows_without_values_are_a_gap_whose_time_still_counts(tmp_path):
    curve = read(tmp_path, "t,a,b\n0,1,1\n1,nan,NaN\n2,3,3\n3,,\n")
    assert curve.t.tolist() == [0, 2]
    assert curve.duration_s == 3


def test_a_written_curve_reads_back(tmp_path):
    curve = references()[0]
    write_curve(curve, tmp_path / "one.csv")
    (again,) = read_references(tmp_path)
    assert again.columns == curve.columns
    assert again.values == pytest.approx(curve.values, abs=1e-4)


def test_the_reference_that_lacks_a_column_is_named(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(CLEAN)
    (tmp_path / "c.csv").write_text("t,hand_x\n0,1\n1,2\n2,3\n")
    with pytest.raises(BadInput, match=r"c\.csv: is missing columns .*'hand_y'"):
        read_references(tmp_path)
