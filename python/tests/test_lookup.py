import hil
import pandas as pd
import pytest

REGISTER = pd.DataFrame(
    {
        "id": ["R1", "R2", "R3"],
        "company": ["Brandt Motors Ltd", "Quill Bakery Ltd", "Quill Bakery Ltd"],
        "city": ["Leeds", "York", "Bath"],
    }
)
MINE = pd.DataFrame({"supplier": ["Zebra Removals", "Brant Motors", "Quill Bakery"], "spend": [1.5, 2.0, 3.0]})


def test_rows_come_back_with_their_matches(folder):
    result = hil.lookup(MINE, REGISTER, top=2)
    assert result.matches[["supplier", "spend"]].equals(MINE)
    assert result.matches["match_status"].tolist() == ["none", "matched", "ambiguous"]
    assert result.candidates.query("_key == '3'")["reference_city"].tolist() == ["York", "Bath"]
    assert result.golden is None and list(folder.iterdir()) == []
    assert hil.run(result.rules, {"rows": MINE, "reference": REGISTER}).matches.equals(result.matches)


def test_a_teacher_settles_what_is_ambiguous():
    def in_bath(row, candidate):
        return (row["supplier"], candidate["id"]) in [("Quill Bakery", "R3"), ("Brant Motors", "R1")]

    assert hil.lookup(MINE, REGISTER, teach=in_bath).matches["reference_id"].tolist()[1:] == ["R1", "R3"]


def test_a_precision_and_a_threshold_do_not_go_together():
    with pytest.raises(hil.InputError, match="one or the other"):
        hil.lookup(MINE, REGISTER, precision=0.9, threshold=0.5)


def test_a_store_is_made_from_a_reference(folder):
    with hil.Store.from_reference(folder / "store", REGISTER) as store:
        assert store.status()["entities"] == 3
