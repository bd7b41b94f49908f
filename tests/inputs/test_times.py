from datetime import UTC, datetime

import pytest

from sociolect.errors import DataError
from sociolect.inputs.times import microseconds
from tests.inputs.reading import records

MOMENT = 1_600_000_000 * 10**6


@pytest.mark.parametrize(
    "value",
    [
        *(1_600_000_000 * 1000**n for n in range(4)),
        1600000000.0,
        "1600000000",
        "1.6E+09",
        "2020-09-13T12:26:40Z",
        "2020-09-13 14:26:40.000+02:00",
        "2020-09-13 12:26:40 UTC",
        "2020/09/13 12:26:40",
        "20200913122640",
        "13.09.2020 12:26:40",
        "13/09/20 12:26:40",
        "9/13/2020 12:26:40 PM",
        "Sun Sep 13 12:26:40 +0000 2020",
        "Sun, 13 Sep 2020 12:26:40 GMT",
        "Sun Sep 13 2020 14:26:40 GMT+0200 (Central European Summer Time)",
        "September 13, 2020 8:26:40 AM EDT",
        "44087.51851852",
    ],
)
def test_spellings_of_one_moment(value):
    assert microseconds(value) == MOMENT


@pytest.mark.parametrize(
    "value", ["soon", "12:26", "May", "01/02/2024", "2020-13-45", "1 May 2020 1:00 XYZ", 1e30, True]
)
def test_what_is_no_time_is_not_guessed(value):
    with pytest.raises(ValueError):  # noqa: PT011
        microseconds(value)


def test_the_order_of_day_and_month_comes_from_the_file_or_the_flag():
    def first(dates, **reading):
        found = records("user,text,date\n" + "".join(f"a,b,{date}\n" for date in dates), **reading)
        return datetime.fromtimestamp(found[0].created_at / 1e6, UTC).date().isoformat()

    assert first(["01/02/2024", "13/02/2024"]) == first(["01/02/2024"], date_order="dmy") == "2024-02-01"
    assert first(["01/02/2024", "02/13/2024"]) == first(["20240102"]) == "2024-01-02"
    with pytest.raises(DataError, match=r"01/02/2024.*--date-order"):
        first(["01/02/2024"], needs_time=True)
