"""Cluster generated people with Splink 5 on DuckDB: the peer that speed.py runs.

    python3 benches/splink_people.py RECORDS.csv OUT.csv

Housemates share their family name and contact details all at once, so those are one comparison, and the
training blocks leave housemates out.
"""

import argparse
from pathlib import Path
from typing import Any

import duckdb  # type: ignore[import-not-found]
import splink  # type: ignore[import-not-found]
import splink.comparison_level_library as levels  # type: ignore[import-not-found]
import splink.comparison_library as comparisons  # type: ignore[import-not-found]

THRESHOLD = 0.95

CLEAN = "create macro clean(s) as nullif(trim(regexp_replace(lower(strip_accents(s)), '[^a-z0-9]+', ' ', 'g')), '')"
RECORDS = r"""create table records as
select id, clean(columns('first_name|surname|city')), nullif(dob, '1900-01-01') as dob, postcode,
    regexp_replace(clean(street_address), ' apt.*', '') as street, lower(email) as email,
    right(regexp_replace(phone, '\D', '', 'g'), 10) as phone,
    list_sort([clean(first_name), clean(surname)])[1] || ' ' ||
    list_sort([clean(first_name), clean(surname)])[2] as name_pair
from read_csv(?, all_varchar = true, header = true)"""

BLOCKS = [
    "email",
    "phone",
    "name_pair",
    "dob & substr(surname,1,3)",
    "dob & substr(first_name,1,3)",
    "postcode & dob",
    "postcode & substr(surname,1,3)",
    "postcode & substr(first_name,1,3)",
    "street & city",
]
SURE = ["first_name & surname & dob", "email & dob", "phone & first_name & dob"]
TRAINING = ["first_name & dob", "dob & postcode", "first_name & postcode"]


def block(keys: str) -> Any:
    return splink.block_on(*keys.split(" & "))


def same(column: str) -> Any:
    return levels.ExactMatchLevel(column, term_frequency_adjustments=True)


def alike(column: str, least: float) -> str:
    return f"jaro_winkler_similarity({column}_l, {column}_r) >= {least}"


def ladder(name: str, null: Any, *steps: Any) -> Any:
    between = [levels.CustomLevel(step) if isinstance(step, str) else step for step in steps]
    return comparisons.CustomComparison([null, *between, levels.ElseLevel()], name)


def model() -> list[Any]:
    # Too rare for the random pairs to show; a longer sample counted 22 in 8e7.
    swapped = levels.CustomLevel("first_name_l = surname_r and surname_l = first_name_r")
    swapped = swapped.configure(u_probability=3e-7, fix_u_probability=True)
    names = [same("first_name"), swapped, alike("first_name", 0.92), alike("first_name", 0.8)]
    day_for_month = "dob_l = dob_r[1:5] || dob_r[9:10] || '-' || dob_r[6:7]"
    dates = [same("dob"), day_for_month, levels.LevenshteinLevel("dob", 1), "dob_l[1:4] = dob_r[1:4]"]
    home = f"(postcode_l = postcode_r or city_l = city_r) and {alike('street', 0.9)}"
    family = alike("surname", 0.9)
    household = [f"email_l = email_r or phone_l = phone_r or ({home})", f"{family} and city_l = city_r"]
    household += [same("surname"), family, "postcode_l = postcode_r"]
    nothing = " and ".join(f"({c}_l is null or {c}_r is null)" for c in ("surname", "email", "phone", "street"))
    return [
        ladder("first_name", levels.NullLevel("first_name"), *names, "first_name_l[1] = first_name_r[1]"),
        ladder("dob", levels.NullLevel("dob"), *dates),
        ladder("household", levels.CustomLevel(nothing).configure(is_null_level=True), *household),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("records", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    connection = duckdb.connect()
    connection.execute(CLEAN)
    connection.execute(RECORDS, [str(args.records)])
    settings = splink.SettingsCreator(
        link_type="dedupe_only",
        unique_id_column_name="id",
        comparisons=model(),
        blocking_rules_to_generate_predictions=[block(keys) for keys in BLOCKS],
        retain_matching_columns=False,
    )
    linker = splink.Linker([splink.DuckDBAPI(connection).register("records")], settings)
    linker.training.estimate_probability_two_random_records_match([block(keys) for keys in SURE], 0.6)
    linker.training.estimate_u_using_random_sampling(1e7, seed=1)
    for keys in TRAINING:
        linker.training.estimate_parameters_using_expectation_maximisation(
            block(keys), estimate_without_term_frequencies=True
        )
    pairs = linker.inference.predict(threshold_match_probability=THRESHOLD)
    clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs, THRESHOLD)
    clusters.as_duckdbpyrelation().select("id, cluster_id as entity_id").order("id").write_csv(str(args.out))


if __name__ == "__main__":
    main()
