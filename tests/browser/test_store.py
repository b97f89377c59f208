"""What the page does only on a store: names and reasons, corrections, erasure, and keeping up with other writers."""

import json

import pytest
from playwright.sync_api import expect
from steward import RULES, TRIO, click, entity_url, members, press, search, settle, shown_pair, small_store, visit

PAIRS = "id,team,name,email\n1,x,Ada Quill,\n2,x,Ada Qvill,\n3,y,Ben Ostrow,\n4,y,Ben Ostrov,\n"


def entity(hil, name):
    return json.loads(hil.command("store", "get", "store", name).stdout)


def named(page, name):
    """Gives the list of the questions that the page asks."""
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept(name)))
    return asked


def test_a_name_is_asked_for_once_and_recorded_with_the_reason(hil, page):
    url, asked = small_store(hil, PAIRS), named(page, "Ines")
    visit(page, url)
    first = shown_pair(page)
    page.get_by_label("Reason").fill("phoned <b>them</b>")
    click(page, "Same")
    visit(page, url)
    press(page, "d")
    assert len(asked) == 1
    decision = entity(hil, first[0])["decisions"][0]
    assert (decision["by"], decision["reason"]) == ("Ines", "phoned <b>them</b>")
    visit(page, entity_url(url, first[0]))
    for section in "Decisions", "History":
        expect(page.get_by_label(section)).to_contain_text("By Ines: phoned <b>them</b>")


def test_a_named_token_signs_and_a_reader_gets_no_buttons(hil, new_page):
    hil.write("people.csv", TRIO)
    hil.write("rules.hil", RULES)
    hil.write("tokens.csv", "name,role,token\nRita,read-only,r-1\nInes,steward,s-2\n")
    hil.command("store", "init", "store", "rules.hil")
    url = hil.serve("store", "--tokens", "tokens.csv")
    for token, buttons in ("r-1", 0), ("s-2", 1):
        page = new_page(refusals=[401])
        asked = named(page, "Mallory")
        page.goto(entity_url(url, "people:1"))
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        settle(page)
        expect(page.get_by_role("button", name="Correct name")).to_have_count(buttons)
        expect(page.get_by_role("button", name="Erase")).to_have_count(0)
    click(page, "Correct name")
    page.keyboard.type("Ada\n")
    expect(page.locator(".golden")).to_contain_text("By Ines")
    assert asked == []


def test_a_value_is_corrected_and_taken_back(hil, page):
    url = small_store(hil, TRIO)
    named(page, "Ines")
    visit(page, entity_url(url, "people:1"))
    page.get_by_label("Reason").fill("deed poll")
    click(page, "Correct name")
    page.keyboard.type("Ada Lovell\n")
    expect(page.locator(".golden")).to_contain_text("Ada LovellcorrectedBy Ines: deed poll")
    assert entity(hil, "people:1")["golden"]["name"] == "Ada Lovell"
    click(page, "Take back the correction of name")
    assert entity(hil, "people:1")["golden"]["name"] == "Ada Quill"


def test_an_entity_is_erased_after_a_warning_and_can_be_let_in_again(hil, page):
    url = small_store(hil, PAIRS)
    visit(page, url)
    search(page, "Quill")
    visit(page, entity_url(url, "people:1"))
    click(page, "Erase…")
    expect(page.locator("main")).to_contain_text("This removes 1 record, 0 corrections and 0 decisions for good")
    assert entity(hil, "people:1")
    click(page, "Erase for good")
    expect(page.locator(".receipt")).to_contain_text('"key": "1"')
    search(page, "Ada")
    expect(page.locator(".results b")).to_have_text(["people:2"])
    page.go_back()
    click(page, "Let people:1 in again")
    assert "1 record added" in hil.command("store", "upsert", "store", "people", "people.csv").stderr


def test_related_entities_are_listed_with_their_reasons(hil, page):
    url = small_store(hil, "id,team,name,email\n1,x,Ada,ada@example.org\n2,y,Ben,ada@example.org\n3,x,Cy,\n")
    visit(page, entity_url(url, "people:1"))
    expect(page.locator(".related .tag")).to_have_text(["Same e-mail", "Possible match"])
    page.get_by_role("link", name="Entity 2").click()
    expect(page.locator("main h1")).to_have_text("Entity 2")


@pytest.mark.parametrize("key", "123")
def test_a_split_leaves_the_id_with_the_rest_and_says_where_the_record_went(hil, page, key):
    url = small_store(hil, "id,team,name,email\n" + "".join(f"{own},x,Ada,a@example.org\n" for own in "123"))
    visit(page, f"{url}/#/entity?id=1")
    click(page, f"Split off people:{key}")
    assert members(page) == [f"people:{own}" for own in "123" if own != key]
    assert [event["kind"] for event in entity(hil, "1")["history"]] == ["made", "split"]
    page.get_by_label("History").get_by_role("link", name="Entity 2").click()
    expect(page.locator(".members h3")).to_have_text([f"people:{key}"])


def test_a_merged_id_is_found_and_comes_back_with_an_undo(hil, page):
    url = small_store(hil, PAIRS[: PAIRS.index("3,y")])
    visit(page, url)
    press(page, "s")
    search(page, "2")
    expect(page.locator(".results li")).to_contain_text(["Entity 1"])
    visit(page, f"{url}/#/entity?id=2")
    expect(page.locator("main")).to_contain_text("Entity 2 was merged into this one.")
    click(page, "Undo the decision")
    expect(page.locator("main h1")).to_have_text("Entity 2")
    assert members(page) == ["people:2"]


def test_an_answer_about_a_record_that_has_been_replaced_is_refused(hil, new_page):
    page, url = new_page(refusals=[409]), small_store(hil, PAIRS)
    visit(page, url)
    shown = shown_pair(page)
    page.request.post(f"{url}/api/v1/sources/people/records", data={"id": shown[1].split(":")[1], "name": "Zed Other"})
    press(page, "s")
    expect(page.locator("#alert")).to_contain_text(f"{shown[1]} has changed since it was shown")
    expect(page.locator(".pair")).to_contain_text("Zed Other")
    assert shown_pair(page) == shown and entity(hil, shown[0])["decisions"] == []
    press(page, "d")
    assert entity(hil, shown[0])["decisions"][0]["same"] is False


def test_a_deleted_record_leaves_the_queue_and_the_search_at_once(hil, new_page):
    others = "".join(f"n{number},t{number},Person {number},\n" for number in range(17_000))
    page, url = new_page(refusals=[404]), small_store(hil, PAIRS + others)
    visit(page, url)
    shown = shown_pair(page)
    name = entity(hil, shown[0])["golden"]["name"]
    assert page.request.get(f"{url}/review/search", params={"q": name}).json()["records"][0]["key"] == shown[0][-1]
    hil.command("store", "delete", "store", *shown[0].split(":"))
    press(page, "s")
    assert not set(shown_pair(page)) & set(shown)
    found = page.request.get(f"{url}/review/search", params={"q": name}).json()["records"]
    assert shown[0][-1] not in [record["key"] for record in found]


def test_a_contradiction_shows_the_other_steward_beside_the_pair(hil, new_page):
    page, url = new_page(refusals=[409]), small_store(hil, PAIRS)
    visit(page, url)
    shown = shown_pair(page)
    hil.command("store", "decide", "store", "different", *shown, "--by", "Omar", "--reason", "twins")
    press(page, "s")
    assert shown_pair(page) == shown
    expect(page.locator(".review .decisions")).to_contain_text("Different")
    expect(page.locator(".review .decisions")).to_contain_text("By Omar: twins")
    press(page, "k")
    assert shown_pair(page) != shown
