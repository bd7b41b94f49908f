"""Reading each format, the rules of matching, and the scores."""

import re
from collections import Counter
from fnmatch import fnmatchcase

import liwc
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sociolect
from sociolect.analysis.dictionaries.dictionary import Dictionary
from sociolect.errors import DataError, SettingsError
from sociolect.runtime.session import configured

DIC = "%\n1\tposemo\n2\ttentat\n%\nhapp*\t1\nkind\t1\nkind of\t2\n:)\t1\ncafé\t1\t2\n"
DICX = "DicTerm,posemo,tentat\nhapp*,X,\nkind,X,\nkind of,,X\n:),X,\ncafé,x,1\n"
CSV = "term,category\nhapp*,posemo\nkind,posemo\nkind of,tentat\n:),posemo\ncafé,posemo\ncafé,tentat\n"


def read(content, name="own.dic"):
    return Dictionary.from_bytes(name, content.encode())


def posts_of(*texts):
    ids = [str(n) for n in range(len(texts))]
    return pa.table({"user_id": ids, "post_id": ids, "text": pa.array(texts, pa.string())})


def counts(dictionary, text):
    [row] = dictionary.score(posts_of(text)).to_pylist()
    return {name: round(row[name] * row["n_words"], 9) for name in dictionary.categories if row[name]}


def each_its_own_category(*terms):
    lines = [f"{term}\t{n}" for n, term in enumerate(terms)]
    return read("\n".join(["%", *(f"{n}\t[{term}]" for n, term in enumerate(terms)), "%", *lines]))


@pytest.mark.parametrize(
    "content",
    [
        DIC,
        DIC.replace("\t", "  "),
        DIC.replace("\n", "\t\t\n\n"),
        DIC.replace("1\tposemo", "  01\tposemo (Positive Emotions)").replace(
            "kind\t1", "KIND\t1\t1\nkind\t01"
        ),
        DIC.replace("é", "e\u0301"),
        "Our study's words\n" + DIC,
        DICX,
        DICX.replace("DicTerm", '"Entry"').replace(",", ";"),
        CSV,
        CSV.replace(",", "\t"),
        CSV.replace("\n", ",1\n").replace("term,category,1", "Term,Category,Weight"),
    ],
)
@pytest.mark.parametrize(("mark", "end"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_every_way_to_save_a_dictionary_gives_the_same_counts(content, mark, end):
    dictionary = read(mark + content.replace("\n", end), "own.txt")
    assert counts(dictionary, "Kind of HAPPY:) in a kind Café") == {"posemo": 4, "tentat": 3}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (DIC + "glad\t7\n", "line 10 has the category 7"),
        (DIC + "glad\n", "line 10 should be a term"),
        (DIC + "glad\tposemo\n", "line 10 should be a term"),
        (DIC + "catch 22 1\n", "line 10 .* put a tab after it"),
        (DIC + "glad 1\t2\n", "in line 10, 1 could be a category or the end of the term"),
        (DIC + "\u200b\t1\n", "line 10 has a term with nothing visible"),
        (DIC.replace("2\ttentat", "tentat"), "line 3 should be a number and a category"),
        (DIC.replace("2\ttentat", "1\ttentat"), "line 3 gives the number 1 to a second"),
        ("%\n1\tposemo\nhappy\t1\n", "no second line of %"),
        ("%\n1\tposemo\n%\n", "empty dictionary"),
        (DIC.replace("tentat", "N_Words"), 'the category "N_Words"'),
        (DICX + "glad,yes,\n", 'line 7 has "yes" where a weight'),
        (DICX + "glad,X,,X\n", "line 7 has a stray quote, or more cells"),
        (CSV + "glad,\n", "line 8 has no category"),
        (CSV + "_intercept,posemo\n", "line 8 has an intercept without a weight"),
        ("term,category,weight\na,x,1\nb,x,nan\n", 'line 3 has "nan"'),
        ("term,category,weight\na,x,1\nA,x,2\n", 'line 3 gives "A" a second weight'),
        ("term,category,score\na,x,2\n", 'no column weight, but has "score"'),
        ("happy\nglad\n", "is not a dictionary"),
        ("", "is not a dictionary"),
    ],
)
def test_what_cannot_be_read_is_named(content, message):
    with pytest.raises(DataError, match=f"^own.dic.*{message}"):
        read(content)


def test_categories_that_differ_only_in_brackets_stay_apart():
    dictionary = read("%\n1\tanger (state)\n2\tanger (trait)\n%\nmad\t1\n")
    assert dictionary.categories == ("anger (state)", "anger (trait)")


def test_another_encoding_must_be_named(tmp_path):
    (tmp_path / "own.dic").write_text(DIC, "cp1252")
    with pytest.raises(DataError, match="--dictionary-encoding"):
        Dictionary.load(tmp_path / "own.dic")
    assert counts(Dictionary.load(tmp_path / "own.dic", "cp1252"), "café") == {"posemo": 1, "tentat": 1}
    with pytest.raises(SettingsError, match="cannot be read"):
        Dictionary.load(tmp_path / "missing.dic")


@pytest.mark.parametrize(
    ("terms", "text", "expected"),
    [
        (
            ["happ*", "happy", "happi*"],
            "happy happiness happen unhappy",
            {"happy": 1, "happi*": 1, "happ*": 1},
        ),
        (["*ness", "f*k"], "kindness nest fork fk forks", {"*ness": 1, "f*k": 2}),
        (["a lot", "a lot of", "lot", "of"], "a lot of, a lot, of", {"a lot of": 3, "a lot": 2, "of": 1}),
        (["look* after", "catch 22"], "looked after catch 22", {"look* after": 2, "catch 22": 2}),
        (["thanks !"], "thanks! thanks ! thanks", {"thanks !": 2}),
        (["don't", "don"], "Don’t", {"don't": 1}),
        (["well-being", "well"], "well-being, well - being", {"well-being": 1, "well": 1}),
        (
            [":)", ":d", "<3", ":*", "(:"],
            "hi:) : ) :D :do &lt;3 :* (:",
            {":)": 1, ":d": 1, "<3": 1, ":*": 1, "(:": 1},
        ),
        ([r"f\*k", "😀", "#fun"], "f*k fork 😀😀 #fun fun", {r"f\*k": 1, "😀": 2, "#fun": 1}),
        (["user", "example"], "hi @user @ana https://example.com", {}),
        (["快乐*", "乐", "खुशी"], "我很快乐。音乐 खुशी", {"快乐*": 2, "乐": 1, "खुशी": 1}),
        (["(to) like", "like", "to"], "to like it, like", {"(to) like": 1, "like": 1, "to": 1}),
        (
            ["wish*", "(0) like*", "(did not) like"],
            "wished likes, did not like, like",
            {"wish*": 1, "(0) like*": 1, "(did not) like": 1},
        ),
    ],
)
def test_matching_rules(terms, text, expected):
    assert counts(each_its_own_category(*terms), text) == {f"[{term}]": n for term, n in expected.items()}


@pytest.mark.parametrize("gap", ["\t", " "])
def test_the_conditions_of_liwc2007(gap):
    content = "%\n2|pronoun\n5|affect\n6|filler\n7|tentat\n8|time\n%\ni|2\nlike|(02 7)5/6|8\nkind|<of>7/5\n"
    dictionary = read(content.replace("|", gap))
    assert counts(dictionary, "I like") == {"pronoun": 1, "affect": 1, "time": 1}
    assert counts(dictionary, "it's like") == {"filler": 1, "time": 1}
    assert (counts(dictionary, "kind of"), counts(dictionary, "so kind")) == ({"tentat": 1}, {"affect": 1})


def test_a_weighted_lexicon_is_a_linear_model_of_shares():
    rows = ["_intercept;23,5", "very;1", "very good;10", "good*;-0,5", ":);100", ");1000", "*sigh*;7"]
    dictionary = read("term;weight;category\n" + "".join(f"{row};age\n" for row in rows), "lexicon.csv")
    scores = dictionary.score(posts_of("very good :) sighs *sigh*", "nothing", ":)", None)).to_pydict()
    assert scores["age"] == [23.5 + (1 + 10 - 0.5 + 100 + 7) / 4, 23.5, None, None]
    assert scores["n_words"] == [4, 1, 0, 0]


WORDS = st.text("ab", min_size=1, max_size=3)
PATTERNS = st.text("ab*", min_size=1, max_size=3).filter(lambda text: "**" not in text and text != "*")


@given(
    st.sets(st.lists(PATTERNS, min_size=1, max_size=3).map(tuple), min_size=1), st.lists(WORDS, min_size=1)
)
def test_the_kernels_agree_with_plain_python(entries, words):
    def precedence(entry):
        spelled = "".join(entry)
        tie_break = [pattern.replace("*", "~") for pattern in entry]
        return len(entry), "*" not in spelled, len(spelled) - spelled.count("*"), spelled.find("*"), tie_break

    expected, at = Counter(), 0
    while at < len(words):
        fitting = [
            e
            for e in entries
            if len(e) <= len(words) - at and all(map(fnmatchcase, words[at:], e, strict=False))
        ]
        best = max(fitting, key=precedence, default=())
        expected[f"[{' '.join(best)}]"] += len(best)
        at += len(best) or 1
    assert counts(each_its_own_category(*map(" ".join, entries)), " ".join(words)) == +expected


def test_counts_equal_the_liwc_packages(files, tmp_path):
    (tmp_path / "own.dic").write_text("%\n1\tplace\n2\ttime\n%\ngard*\t1\nriver\t1\nlate\t2\nweek*\t1\t2\n")
    parse, _ = liwc.load_token_parser(tmp_path / "own.dic")
    text = " ".join(files.frame.text)
    expected = Counter(category for token in re.findall(r"\w+", text) for category in parse(token))
    assert counts(Dictionary.load(tmp_path / "own.dic"), text) == pytest.approx(expected)


@pytest.mark.parametrize("level", ["user", "post"])
def test_the_command_gives_what_one_process_does(spark, files, tmp_path, level):
    (tmp_path / "own.csv").write_text("term,category\ngard*,a.place\nafter work,Time of day\n:),a.place\n")
    with configured(spark, {"spark.sql.execution.arrow.maxRecordsPerBatch": "7"}):  # Users span batches.
        sociolect.dictionary(
            posts=files.posts, dictionary=tmp_path / "own.csv", level=level, out=tmp_path / "out"
        )
    expected = Dictionary.load(tmp_path / "own.csv").score(pa.Table.from_pandas(files.frame), level)
    tables = [
        table.sort_by(f"{level}_id").to_pandas() for table in (pq.read_table(tmp_path / "out"), expected)
    ]
    pd.testing.assert_frame_equal(*tables)
    assert len(expected) == files.frame[f"{level}_id"].nunique()
    assert tables[0]["Time of day"].sum() > 0
