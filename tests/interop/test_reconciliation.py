"""The Reconciliation Service API, with a client from PyPI and by hand."""

import contextlib
import json

import pandas as pd
import pytest
import reconciler
import requests

REGISTER = """code,company,city
R1,Brandt Motors Ltd,Leeds
R2,Quill and Sons Bakery Ltd,York
R3,Quill and Sons Bakery Ltd,Bath
R4,Ostrow Tiles Ltd,Hull
R5,Ostrow Tiles Ltd,Hull
R 6/7,<script>alert(1)</script> Kilns,Bath
"""
OPENREFINE = "http://127.0.0.1:3333"


@contextlib.contextmanager
def serving(hil, *options, **variables):
    with hil.start("serve", "store", "--port", "0", "--json", *options, **variables) as server:
        try:
            yield json.loads(server.stderr.readline())["url"]
        finally:
            server.kill()


@pytest.fixture
def register(hil):
    hil.write("register.csv", REGISTER)
    hil.command("store", "init", "store", "register.csv")
    return hil


@pytest.fixture
def url(register):
    with serving(register, "--allow-origin", OPENREFINE) as root:
        yield f"{root}/reconcile"


def ask(url, **query):
    answer = requests.post(url, data={"queries": json.dumps({"q0": query})})
    assert answer.status_code == 200, answer.text
    return [(own["id"], own["match"]) for own in answer.json()["q0"]["result"]]


def test_a_client_reconciles_a_column(url):
    names = pd.Series(["Brant Motors", "Quill & Sons Bakery", "OSTROW TILES LIMITED"])
    found = reconciler.reconcile(names, reconciliation_endpoint=url)
    assert found[["id", "match"]].values.tolist() == [["R1", True], ["R2", False], ["R4", True]]
    cities = {"city": pd.Series(["Leeds", "Bath", "Hull"])}
    found = reconciler.reconcile(names, type_id="register", property_mapping=cities, reconciliation_endpoint=url)
    assert found[["id", "match"]].values.tolist() == [["R1", True], ["R3", True], ["R4", True]]
    assert found["name"].tolist()[0] == "Brandt Motors Ltd" and set(found["type_id"]) == {"register"}


def test_the_manifest_leads_to_every_service(url):
    manifest = requests.get(url).json()
    assert "0.2" in manifest["versions"] and manifest["defaultTypes"] == [{"id": "register", "name": "register"}]

    def follow(service, **params):
        return requests.get(service["service_url"] + service["service_path"], params).json()

    def suggested(kind, **params):
        return [own["id"] for own in follow(manifest["suggest"][kind], **params)["result"]]

    assert suggested("entity", prefix="qu") == suggested("entity", prefix="BAK") == ["R2", "R3"]
    assert suggested("entity", prefix="qu", cursor=1) == suggested("entity", prefix="R3") == ["R3"]
    assert suggested("property", prefix="ci") == ["city"] and suggested("type", prefix="r") == ["register"]
    proposal = follow(manifest["extend"]["propose_properties"], type="register", limit=2)
    assert [own["id"] for own in proposal["properties"]] == ["code", "company"]

    preview = requests.get(manifest["preview"]["url"].replace("{{id}}", "R%206%2F7"))
    assert "&lt;script&gt;alert(1)" in preview.text and "<script>" not in preview.text
    assert preview.headers["content-security-policy"].endswith(f"frame-ancestors 'self' {OPENREFINE}")

    extend = {"ids": ["R5", "gone"], "properties": [{"id": "city"}]}
    assert requests.post(url, data={"extend": json.dumps(extend)}).json() == {
        "meta": [{"id": "city", "name": "city"}],
        "rows": {"R5": {"city": [{"str": "Hull"}]}, "gone": {"city": []}},
    }


def test_queries_take_ids_several_values_and_new_records(url):
    assert ask(url, query="R3", limit=1) == [("R3", True)]
    assert ask(
        url, query="Quill Bakery", limit=1, properties=[{"pid": "City", "v": ["Paris", {"id": "1", "name": "Bath"}]}]
    ) == [("R3", True)]
    assert not any(is_match for _, is_match in ask(url, query="Okafor Fund"))
    added = {"code": "R8", "company": "Okafor Fund LP", "city": "London"}
    assert requests.post(url.replace("/reconcile", "/api/v1/sources/register/records"), json=added).ok
    assert ask(url, query="Okafor Fund", limit=1) == [("R8", True)]
    assert requests.get(f"{url}/suggest/entity", {"prefix": "oka"}).json()["result"][0]["id"] == "R8"


@pytest.mark.parametrize(
    ("form", "status", "cause"),
    [
        ({}, 400, "either `queries` or `extend`"),
        ({"queries": "{"}, 400, "not as the protocol has it"),
        ({"queries": '{"q": {}}'}, 400, "neither `query` nor `properties`"),
        ({"queries": '{"q": {"query": "a", "properties": [{"pid": "town", "v": "b"}]}}'}, 400, "`town`"),
        ({"queries": json.dumps({"q": {"query": "a" * 5000}})}, 400, "more than 4096 characters"),
        ({"queries": json.dumps({str(number): {"query": "a"} for number in range(101)})}, 413, "100 queries"),
        ({"extend": '{"ids": ["R1"], "properties": [{"id": "ctiy"}]}'}, 400, "did you mean `city`"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_told_why(url, form, status, cause):
    answer = requests.post(url, data=form)
    assert answer.status_code == status and cause in answer.text


def test_only_a_named_origin_gets_in_and_only_here(url):
    root, named = url.removesuffix("/reconcile"), {"Origin": OPENREFINE}
    assert requests.get(url, headers=named).headers["access-control-allow-origin"] == OPENREFINE
    assert requests.options(url, headers=named).status_code == 204
    for path, origin in [("/reconcile", "http://127.0.0.1:3334"), ("/api/v1/store", OPENREFINE), ("/", OPENREFINE)]:
        refused = requests.get(root + path, headers={"Origin": origin})
        assert refused.status_code == 403 and "access-control-allow-origin" not in refused.headers


def test_the_guard_holds_without_the_option_and_with_a_token(register):
    with serving(register) as root:
        assert requests.get(f"{root}/reconcile", headers={"Origin": OPENREFINE}).status_code == 403
    with serving(register, "--allow-origin", OPENREFINE, HIL_TOKEN="secret") as root:
        assert requests.get(f"{root}/reconcile/preview?id=R1", headers={"Origin": OPENREFINE}).status_code == 401
        assert requests.get(f"{root}/reconcile", params={"queries": "{}"}).status_code == 401
        manifest = requests.get(f"{root}/reconcile").json()
        assert manifest["authentication"]["name"] == "Authorization"
    assert "no `*`" in register.command("serve", "store", "--allow-origin", "*", status=2).stderr


def test_a_store_of_two_sources_answers_with_its_entities(hil):
    hil.write("crm.csv", "id,first_name,last_name,email\n1,Ada,Quill,ada@example.org\n2,Ben,Ostrow,ben@example.org\n")
    hil.write("shop.csv", "id,name,email\n1,Ada M. Quill,ada@example.org\n")
    hil.write(
        "rules.hil",
        """load crm from 'crm.csv' key id; load shop from 'shop.csv' key id;
        insert into Both select first_name || ' ' || last_name as name, email from crm;
        insert into Both select name, email from shop;
        create link Same from Both a, Both b block by email, name match using e: a.email = b.email, n: a.name = b.name;
        create entity Person from Same;
        insert into Golden select entity_id, resolve(name, longest), resolve(email) fuse from Person fuse by (entity_id);""",
    )
    hil.command("store", "init", "store", "rules.hil")
    with serving(hil) as root:
        assert ask(f"{root}/reconcile", query="Ostrow, Ben") == [("2", True)]
        assert ask(f"{root}/reconcile", properties=[{"pid": "email", "v": "ada@example.org"}]) == [("1", True)]


def test_a_name_alone_matches_where_the_reference_has_other_telling_columns(hil):
    people = "id,given_name,family_name,birth_date\n1,Ada,Quill,1984-03-09\n2,John,Smith,1970-03-04\n3,John,Smith,1985-11-23\n"
    hil.write("people.csv", people)
    hil.command("store", "init", "store", "people.csv")
    born = [{"pid": "birth_date", "v": "23 November 1985"}]
    queries = {"a": {"query": "Ada Quill"}, "b": {"query": "John Smith", "properties": born}}
    with serving(hil) as root:
        found = requests.post(f"{root}/reconcile", data={"queries": json.dumps(queries)}).json()
    assert [(found[label]["result"][0]["id"], found[label]["result"][0]["match"]) for label in "ab"] == [
        ("1", True),
        ("3", True),
    ]
