import gzip
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from gwsift import GwsiftError
from gwsift.io import tables
from gwsift.io.tables import read_table


def table_of(text, name="table.txt"):
    return read_table(name, io.BytesIO(text if isinstance(text, bytes) else text.encode()))


@pytest.mark.parametrize(
    "text",
    [
        "time,strain\n0.5,1e-21\n1.5,-2.5e-21\n",
        "\ufeffTIME;Strain\r\n0,5;1E-21\r\n\r\n1,5;-2,5E-21\r\n;\r\n",
        "time\tstrain\t\r0.5\t1e-21\t\r1.5\t-2.5e-21\t",
        '"time","strain"\n"0,5","1e-21"\n"1,5","-2,5e-21"\n',
        "Run 7, as exported\n\ntime , strain\n0.5 , 1e-21\n   \n1.5 , -2.5e-21\n",
        "Rows,2\nExported,2024\ntime,strain\n0.5,1e-21\n1.5,-2.5e-21\n",
        "sep=;\nAxis;Values\ntime;strain\n0.5;1e-21\n1.5;-2.5e-21\n",
        "# made on 2 May\n# time (s) strain\n  0.5  1.0D-21 # first\n# gap\n  1.5 -2.5D-21\n",
        "% time, strain\n0,5 1e-21\n1,5 −2,5e-21\n",
        "time|strain\n0.5|1e-21\n1.5|-2.5e-21\n",
        "time,1080Lines,strain,snr\n0.5,0,1e-21,8\n1.5,1,-2.5e-21,9\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    table = table_of(text)
    assert table.numbers(table.find("time")).tolist() == [0.5, 1.5]
    assert table.numbers(table.find("strain")).tolist() == [1e-21, -2.5e-21]


@given(
    values=arrays(float, st.tuples(st.integers(1, 80), st.integers(1, 4)), elements=st.floats()),
    separator=st.sampled_from([",", ";", "\t", " ", "   ", ", "]),
    title=st.sampled_from(["", "# comment 1 2\n", "Strain of run 3\n\n"]),
    header=st.booleans(),
    line_end=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
)
def test_numbers_come_back_exactly(values, separator, title, header, line_end):
    rows = [list("wxyz"[: values.shape[1]])] * header + [map(repr, r) for r in values.tolist()]
    table = table_of(title + "".join(separator.join(row) + line_end for row in rows))
    np.testing.assert_array_equal(
        np.transpose([*map(table.numbers, range(len(table.columns)))]), values
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of numbers"),
        ("time,strain\n", "no rows of numbers"),
        ("1 2\n3 4\n5\n7 8\n", "line 3: '5' has 1 values where other rows have 2"),
        ("1 2 9\n3 4\n5 6\n", "line 1: '1 2 9' has 3 values"),
        ("1\n3 4\n5 6\n", "line 1: '1' has 1 values"),
        ("t,h\n1,2\n\n3,oops\n", "line 4: 'oops' in column 2"),
        ("t,h\nn/a,2\n3,4\n5,6\n", "line 2: 'n/a' in column 1"),
        ("t,kind\nsoon,a\n3,a\n5,b\n", "line 2: 'soon' in column 1"),
        ("h\nabout 1.5\n3.5\n4.5\n", "line 2: 'about 1.5'"),
        ("h\n1.5x\n3.5\n4.5\n", "line 2: '1.5x'"),
        ("# a\n1 2\n\n \n3 nan\n", "line 5: nan in column 2"),
        ("1\xa0000,5\t2\n1\xa0001,5\t3\n", "line 1: '1\\xa0000,5' in column 1"),
        ("1.000,5\t2,5\n1.001,5\t3,5\n", "line 1: '1.000,5' in column 1"),
        ("#N/A\n3.5\n4.5\n", "line 1: '#N/A'"),
        ("1.5\n#DIV/0!\n4.5\n", "line 2: '#DIV/0!'"),
        ('h\n1.5\n""\n4.5\n', "line 3: nan"),
        ("9,06e-21\n2,01e-20\n", "line 1: '9,06e-21' may be one number or two"),
        ("t;h\n1;1,234\n2;2,500\n", "line 2: '1,234' in column 2"),
        ("t;h\n1,5;7\n2,5;1.234\n", "line 3: '1.234' in column 2"),
        ("t,h\n0,5,1,25\n1,5,2,25\n", "line 2: 4 values, '0,5,1,25', under a header of 2 names"),
    ],
)
def test_a_doubtful_table_is_refused_by_line_and_value(text, message):
    with pytest.raises(GwsiftError) as caught:
        table = table_of(text)
        for column in range(len(table.columns)):
            table.numbers(column, finite=True)
    assert str(caught.value).startswith("table.txt") and message in str(caught.value)


def test_units_come_from_the_header_or_the_row_below_it():
    for text in ("time [ms],strain\n1,2\n", "time,strain\nms,1/m\n1,2\n", "# time (ms) h\n1 2\n"):
        table = table_of(text)
        assert table.unit(table.find("time")) == "ms"


def test_cells_of_several_lines_keep_the_count_of_lines():
    rows = [f'{index},{index / 2},"a\nb"' for index in range(400)]
    rows[300] = "300,lost,c"
    table = table_of("n,half,note\n" + "\n".join(rows))
    assert table.numbers(0).tolist() == list(range(400))
    assert set(table.text(2)) == {"a\nb", "c"}
    with pytest.raises(GwsiftError, match="line 602: 'lost'"):
        table.numbers(1)


def test_gzipped_and_damaged_files(tmp_path):
    packed = gzip.compress(b"# rate 4096\n" + b"".join(b"%d\n" % n for n in range(5000)))
    table = table_of(packed, "strain.txt.GZ")
    assert len(table) == 5000 and table.preamble == "# rate 4096\n"
    with pytest.raises(GwsiftError, match=r"strain\.gz: damaged"):
        table_of(packed[:-200], "strain.gz")
    with pytest.raises(GwsiftError, match="No such file"):
        read_table(tmp_path / "absent.txt")


def test_limits(monkeypatch):
    with pytest.raises(GwsiftError, match="a line of more than"):
        table_of("1 " * 2**21)
    for row in (b"1 2\n", b"1 a\n"):
        with pytest.raises(GwsiftError, match="more than 5 values"):
            read_table("table.txt", io.BytesIO(row * 3), limit=5)
    monkeypatch.setattr(tables, "MAX_TABLE_CHARACTERS", 100)
    with pytest.raises(GwsiftError, match="more than 100 characters"):
        table_of("1\n" * 100)


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(["1", "2.5", "e", "t", "nan", "(s)", *' ,;\t|"#-\n\n\n\r\0\x0c\xa0']))
)
def test_any_text_gives_a_table_or_one_line(pieces):
    try:
        table = table_of("".join(pieces))
    except GwsiftError as error:
        assert str(error).startswith("table.txt") and "\n" not in str(error)
    else:
        assert len(table) and {len(column) for column in table.columns} == {len(table)}
