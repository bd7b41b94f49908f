import io

import pandas as pd
import pytest

from sociolect.errors import DataError
from sociolect.inputs.id_lists import no_match_error
from sociolect.inputs.user_tables import read_user_ids
from sociolect.tables import Target
from tests.inputs.reading import SAMPLES, labels_and_notes

THREE_ROWS = [
    {"user_id": "007", "gender": "male", "age_group": "50-xx", "open": -0.1},
    {"user_id": "1294030472427835393", "gender": "female", "age_group": "25-34", "open": 0.3},
    {"user_id": "ana", "gender": "female", "age_group": "18-24", "open": None},
]


def column(values, name="y", **options):
    """The target and the values that one column gives."""
    content = f"user_id;{name}\n" + "".join(f"u{n:03};{value}\n" for n, value in enumerate(values))
    labels, _ = labels_and_notes(content, **options)
    return labels.targets[0], labels.table.column(1).to_pylist()


@pytest.mark.parametrize(
    "name", ["clean.csv", "decimal-commas.csv", "qualtrics.csv", "title-above-header.xlsx"]
)
def test_samples_hold_the_same_three_rows(name):
    labels, notes = labels_and_notes((SAMPLES / "labels" / name).read_bytes())
    assert labels.table.to_pylist() == THREE_ROWS
    assert notes == [
        "gender is categorical (female, male), known for 3 users",
        "age_group is ordered (18-24 < 25-34 < 50-xx), known for 3 users",
        "open is numeric, known for 2 users",
    ]


def test_labels_in_other_formats():
    frame = pd.DataFrame(THREE_ROWS)
    frame.to_parquet(parquet := io.BytesIO())
    for content in (THREE_ROWS, frame.to_json(), parquet.getvalue(), frame.to_csv() + "Total,,,,0.2\n"):
        assert labels_and_notes(content)[0].table.to_pylist() == THREE_ROWS


@pytest.mark.parametrize(
    ("name", "message"), [("rounded-ids.csv", "spreadsheet.*rounded"), ("conflicting.csv", '"ana".*"gender"')]
)
def test_samples_that_are_refused(name, message):
    with pytest.raises(DataError, match=message):
        labels_and_notes((SAMPLES / "labels" / name).read_bytes())


def test_a_number_too_long_for_a_workbook_is_a_rounded_id():
    pd.DataFrame({"user_id": [1294030472427835393], "y": ["a"]}).to_excel(file := io.BytesIO())
    with pytest.raises(DataError, match="rounded"):
        labels_and_notes(file.getvalue())


def test_truth_files():
    labels, notes = labels_and_notes(
        "b:::M:::XX-XX:::0.1:::0.2:::0.3:::0.4:::0.5\na:::F:::XX-XX:::0:::0:::0:::0:::0\n"
    )
    names = ["gender", "extroverted", "stable", "agreeable", "conscientious", "open"]
    assert [target.name for target in labels.targets] == names
    assert list(labels.table.to_pylist()[1].values()) == ["b", "male", 0.1, 0.2, 0.3, 0.4, 0.5]
    assert "left out age_group: it has no labels" in notes
    labels, _ = labels_and_notes("a:::male:::new zealand\n")
    assert labels.table.to_pylist() == [{"user_id": "a", "gender": "male", "variety": "new zealand"}]


@pytest.mark.parametrize(
    ("values", "kind", "classes"),
    [
        (["65+", "Under 18", "9–12", "18 to 24"], "ordered", ("9-12", "under 18", "18 to 24", "65+")),
        (["High", "low", "medium"], "ordered", ("low", "medium", "high")),
        (["0", "1", "1.0"], "categorical", ("0", "1")),
        (["Yes", "yes.", "NO "], "categorical", ("no", "yes")),
        (["only"], "categorical", ("only",)),
        (["1", "2", "5"], "numeric", ()),
    ],
)
def test_kinds(values, kind, classes):
    assert column(values)[0] == Target("y", kind, classes)


def test_settings_choose_kinds():
    assert column([1, 2, 10], kinds="y=ordered")[0].classes == ("1", "2", "10")
    assert column([0, 1], kinds="Y=numeric")[1] == [0, 1]
    assert column(["MSc", "BSc"], kinds="y=none<BSc<MSc")[0] == Target("y", "ordered", ("bsc", "msc"))
    with pytest.raises(DataError, match="no evident order"):
        column(["b", "a"], kinds="y=ordered")


@pytest.mark.parametrize(
    ("values", "numbers"),
    [
        (["1.234,5", "0,25", "#N/A"], [1234.5, 0.25, None]),
        (["1,234.5", "2,000", "−3"], [1234.5, 2000, -3]),
        (["1,234", "0,123"], [1.234, 0.123]),
        (["(0.1)", "0.2-", "1e-3"], [-0.1, -0.2, 0.001]),
    ],
)
def test_numbers(values, numbers):
    assert column(values)[1] == numbers


def test_doubtful_numbers_are_not_guessed():
    with pytest.raises(DataError, match="--decimal-mark"):
        column(["1,234", "5"])
    assert column(["1,234", "5"], decimal_mark="comma")[1] == [1.234, 5]
    with pytest.raises(DataError, match=r"about 0\.3"):
        column(["0.1", "about 0.3"])


def test_times_ids_and_free_text_are_targets_only_on_request():
    rows = [
        {
            "user_id": f"u{n}",
            "answered": f"2024-01-{n % 2 + 1:02} 10:00",
            "seen": 1_700_000_000 + n,
            "why": f"because of {n} things",
            "panel_id": n,
            "Site": f"S{n % 3}",
            "y": "ab"[n % 2],
        }
        for n in range(30)
    ]
    labels, notes = labels_and_notes(rows, extra=["Site"])
    assert [target.name for target in labels.targets] == ["y"]
    assert set(labels.table["Site"].to_pylist()) == {"S0", "S1", "S2"}
    assert [note.split()[2] for note in notes[1:]] == ["answered:", "seen:", "why:", "panel_id:", "site:"]
    assert [target.name for target in labels_and_notes(rows, targets="Seen,y")[0].targets] == ["seen", "y"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "holds no labels"),
        ("who,y\na,b\n", {}, '"who", "y".*--labels-user-column'),
        ("user_id,y\na,b\n", {"targets": "z"}, 'no column "z"'),
        ("user_id,status\na,b\n", {}, "second column"),
        ("user_id,y,Y\na,b,c\n", {}, "two columns"),
        ("user_id,y\na,0,3\n", {}, "line 2"),
        ("user_id,y\na,é\n".encode("cp1252"), {}, "--encoding"),
    ],
)
def test_errors(content, options, message):
    with pytest.raises(DataError, match=message):
        labels_and_notes(content, **options)


def test_known_kinds_replace_guessing():
    content = "user_id,AgeGroup,score,status,empty\na,1,1,x,\nb,3,2,y,\n"
    known = {"age_group": "categorical", "score": "numeric", "empty": "numeric", "absent": "numeric"}
    labels, _ = labels_and_notes(content, known=known)
    assert labels.targets == (Target("age_group", "categorical", ("1", "3")), Target("score", "numeric"))
    assert labels_and_notes(content, known=known, targets="score")[0].targets == labels.targets[1:]
    with pytest.raises(DataError, match=r'"gender".*"agegroup"'):
        labels_and_notes(content, known={"gender": "categorical"})


def test_rows_of_one_user_complete_each_other():
    labels, _ = labels_and_notes("id,x,y\na,p,\na,P,q\n")
    assert labels.table.to_pylist() == [{"user_id": "a", "x": "p", "y": "q"}]


def test_no_match_names_the_likely_cause():
    labels, _ = labels_and_notes("user_id,y\n7,a\n")
    assert 'labels: "7"; posts: "007"' in (message := str(no_match_error(labels, ["007"])))
    assert "leading zeros" in message


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffana\r\n\r\n# asked in May\r\n 007 # by post, twice\r\n",
        "Reason,User ID\nx,ana\ny,007\n",
        '["ana", "007"]',
        'ana, "007"',
        "ana,\n007,\n",
    ],
)
def test_lists_of_users(content):
    assert read_user_ids("list", content.encode(), "utf-8") == ["ana", "007"]
