"""Metadata tables of participants and of communities."""

import netcontrast as nc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow
import pytest
from netcontrast._cli.text import read_communities
from netcontrast._io.metadata_columns import as_column
from netcontrast._io.metadata_tables import read_table
from netcontrast._io.path_templates import expand_path_template

PARTICIPANTS = pd.DataFrame(
    {"subject": ["007", "0050003", "8"], "site": ["NA", None, "EU"], "age": [9.5, 10, None]}
)


def parse_columns(source):
    table = read_table(source)
    return {name: table.parse_column(name) for name in table.names}


@pytest.mark.parametrize(
    "text",
    [
        "subject,site,age\n007,NA,9.5\n0050003,,10\n8,EU,NA\n",
        "\ufeffsubject\tsite\tage\r\n007\tNA\t9.5\r\n0050003\tn/a\t10\r\n8\tEU\tn/a\r\n\r\n",
        "Our study;;\nsubject;site;age\n007;NA;9,5\n0050003;;10\n8;EU;\n;;\n",
        '"","subject","site","age"\n"1","007","NA",9.5\n"2","0050003",,10\n"3","8","EU",NA\n',
        "#subject,site,age\n007,NA,9.5\n0050003,,10\n8,EU,\n",
    ],
)
def test_table_file_dialects(write_file, text):
    table = parse_columns(path := write_file(text))
    assert list(table) == ["subject", "site", "age"]
    assert table["site"].tolist() == ["NA", None, "EU"]
    np.testing.assert_array_equal(table["age"], [9.5, 10, np.nan])
    files = [write_file("1 2\n", f"sub-{name}.txt") for name in PARTICIPANTS.subject]
    template = files[0].replace("007.txt", "{subject}.txt")
    assert expand_path_template(template, read_table(path), False) == (dict(enumerate(files)), [])
    assert table["subject"].tolist() == ["007", "0050003", "8"]


@pytest.mark.parametrize(
    "table",
    [
        PARTICIPANTS,
        PARTICIPANTS.set_index("subject"),
        pl.from_pandas(PARTICIPANTS),
        pyarrow.table(PARTICIPANTS),
        PARTICIPANTS.to_dict("list"),
    ],
)
def test_in_memory_tables_are_read(table):
    columns = parse_columns(table)
    assert columns["subject"].tolist() == ["007", "0050003", "8"]
    assert columns["site"].tolist() == ["NA", None, "EU"]
    np.testing.assert_array_equal(columns["age"], [9.5, 10, np.nan])


def test_category_order_is_preserved():
    series = pd.Series(pd.Categorical(["low", None, "high"], ["low", "high"]))
    for column in (
        series,
        series.array,
        pyarrow.array(series),
        pd.Series(pd.arrays.ArrowExtensionArray(pyarrow.array(series))),
        pl.Series(["low", None, "high"], dtype=pl.Enum(["low", "high"])),
    ):
        values, categories = as_column(column)
        assert (values.tolist(), categories) == (["low", None, "high"], ("low", "high"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subject,age\n1,9\n2\n", "line 3"),
        ("subject,age,age\n1,9,9\n", "two columns"),
        ('subject,income\n1,"1,200"\n', "thousands"),
        ("subject;age;income\n1;9,5;1.200\n", "thousands"),
        ("subject,score\n1,4\n2,(3)\n", "among numbers"),
        ("subject;income\n1;1.200\n2;1.200.000\n", "thousands"),
        ('subject,income,doses,age\n1,"1,200","1,2",9.5\n', "thousands"),
        ('subject,note\n1,"a\r\n\r\nb"\n2\n', "line 5"),
        ("", "empty"),
    ],
)
def test_malformed_tables_report_cause(write_file, text, message):
    with pytest.raises(nc.InputError, match=message):
        parse_columns(write_file(text))


def test_missing_template_files_are_reported():
    with pytest.raises(nc.InputError, match=r"3 of .* absent/007\.txt"):
        expand_path_template("absent/{subject}.txt", read_table(PARTICIPANTS), False)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("pons\ta\tL\n% fat\ta\tL\ncuneus\tb\tR\n", None),
        ("Atlas of 2026\nregion,community\npons,a\n% fat,a\ncuneus,b\n", None),
        ("Module;Node\na;pons\na;% fat\nb;cuneus\n", None),
        (",name,x,block\n0,pons,1.5,a\n1,% fat,2,a\n2,cuneus,3,b\n3,insula,4,\n", None),
        ("side,lobe,area\nL,a,pons\nL,a,% fat\nR,b,cuneus\n", ["area", "lobe"]),
    ],
)
def test_community_file_dialects(write_file, text, columns):
    assert read_communities(write_file(text), columns) == {"pons": "a", "% fat": "a", "cuneus": "b"}


@pytest.mark.parametrize("formatted", ["1\xa0200,5", "1'200.5", "1,200.5", "1.200,5"])
def test_unambiguous_thousands_separators_are_parsed(write_file, formatted):
    table = parse_columns(
        write_file(f"subject;income;large\na;{formatted};1 000 000\nb;7;2,000,000\n")
    )
    assert (table["income"].tolist(), table["large"].tolist()) == ([1200.5, 7], [10**6, 2 * 10**6])


@pytest.mark.parametrize("misspelling", ["Malé", "malé.", "malé ", "male\u0301", "\uff4dalé"])
def test_near_duplicate_category_is_rejected(write_file, misspelling):
    graphs = nc.models.erdos_renyi(20, 0.3).sample(8)
    with pytest.raises(nc.InputError, match="contains both"):
        nc.compare(graphs, by=[misspelling, *["malé"] * 3, *["other"] * 4])
    if misspelling.strip() == misspelling:
        with pytest.raises(nc.InputError, match="contains both"):
            read_communities(write_file(f"node,block\npons,malé\ninsula,{misspelling}\n"), None)


def test_genotype_categories_are_case_sensitive():
    graphs, genotypes = nc.models.erdos_renyi(20, 0.3).sample(9), ["AA", "Aa", "aa"]
    assert nc.locate(graphs, by=genotypes * 3).groups == tuple(genotypes)


@pytest.mark.parametrize(
    "text",
    [
        'age,note\n9,"first\nsecond, ""third""\n\n# fourth"\n10,none\n',
        'age;"weight\r\n(kg)"\r\n9;<30\r\n10;31\r\n',
        "age,note,note\n9,a,b\n10,c,d\n",
        'age,income\n9,"1,200"\n10,(3)\n',
        "age,site,\n9,a,rescanned\n10,b,\n",
        'age\theight\n9\t52"\n10\t55"\n',
    ],
)
def test_unused_column_does_not_reject_table(write_file, text):
    data = nc.load([[(0, 1)], [(1, 2)]], table=write_file(text))
    assert data.table["age"].tolist() == [9, 10]


def test_table_is_copied_when_loaded():
    ages = np.array([9, 10])
    data = nc.load([[(0, 1)], [(1, 2)]], table={"age": ages})
    ages[0] = 0
    assert data.table["age"].tolist() == [9, 10]


def test_missing_community_is_not_a_community(write_file):
    assert read_communities(write_file("node,block\na,1\nb,NA\nc,2\n")) == {"a": "1", "c": "2"}
    assert read_communities(write_file("node,block\na,x\nb,n/a\nc,y\n")) == {"a": "x", "c": "y"}
    with pytest.raises(nc.InputError, match="'NA', which may be"):
        read_communities(write_file("node,block\na,x\nb,NA\nc,y\n"))


@pytest.mark.parametrize(
    "communities", [{1: "x", "1": "y", 2: "x"}, pd.Series(["x", "y", "x"], [1, 1, 2])]
)
def test_vertex_in_two_communities_is_rejected(communities):
    graphs = nc.models.erdos_renyi(10, 0.5).sample(8, rng=0)
    with pytest.raises(nc.InputError, match="vertex 1 must be in one community"):
        nc.locate(graphs[:4], graphs[4:], communities=communities)
