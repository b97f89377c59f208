"""The review page, as a steward uses it."""

import csv
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

# Records with one mailbox are linked, and others of one team are doubtful.
RULES = """
load people from 'people.csv' key id;
create link Same from people a, people b
block by team
match using mail: a.email = b.email
review when a.team = b.team;
create entity Person from Same;
insert into Golden select entity_id, resolve(name, longest) fuse from Person fuse by (entity_id);
"""
ONE_PAIR = """id,team,name,email,born,phone,fax
1,x,Ada Quill,ada@example.org,1984-03-09,555-0101,
2,x,ADA QVILL,,1984-09-03,555 0101,
"""
TRIO = "id,team,name,email\n1,x,Ada Quill,\n2,x,Ada Qvill,\n3,x,A. Quill,\n"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def folder(hil):
    hil.command("dedup", *hil.copy_customers(), "-o", "out")
    return hil.serve("out")


@pytest.fixture
def store(hil):
    hil.command("dedup", *hil.copy_customers(), "-o", "out")
    hil.command("store", "init", "store", "out/rules.hil")
    return hil.serve("store")


@pytest.fixture(params=["folder", "store"])
def either(request):
    return request.getfixturevalue(request.param)


def small_store(hil, people, **variables):
    hil.write("people.csv", people)
    hil.write("rules.hil", RULES)
    hil.command("store", "init", "store", "rules.hil")
    return hil.serve("store", **variables)


def settle(page):
    """Waits until the page takes an answer."""
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def visit(page, url):
    page.goto("about:blank")
    page.goto(url)
    settle(page)


def press(page, key):
    page.keyboard.press(key)
    settle(page)


def click(page, name):
    settle(page)
    page.get_by_role("button", name=name).first.click()
    settle(page)


def search(page, words):
    page.keyboard.press("/")
    page.keyboard.type(f"{words}\n")
    expect(page.locator("main h1")).to_contain_text(words)


def shown_pair(page):
    names = page.locator(".pair thead a")
    expect(names).to_have_count(2)
    return names.all_inner_texts()


def entity_url(url, record):
    source, key = record.split(":")
    return f"{url}/#/entity?{urlencode({'source': source, 'key': key})}"


def members(page):
    return page.locator(".members h3").all_inner_texts()


def decisions(page, url):
    return page.request.get(f"{url}/review/decisions").json()["decisions"]


def clusters(hil):
    with open(hil.folder / "out/clusters.csv", encoding="utf-8-sig", newline="") as file:
        return {f"{row['_source']}:{row['_key']}": row["entity_id"] for row in csv.DictReader(file)}


def test_the_next_run_obeys_an_answer_on_a_folder(hil, folder, page):
    visit(page, folder)
    expect(page.locator("#rerun")).to_contain_text(re.compile("next run.*hil run out/rules.hil"))
    left, right = shown_pair(page)
    assert clusters(hil)[left] != clusters(hil)[right]
    press(page, "s")
    assert shown_pair(page) != [left, right]
    expect(page.locator(".progress")).to_contain_text("1 decided")

    hil.command("run", "out/rules.hil")
    assert clusters(hil)[left] == clusters(hil)[right]
    visit(page, entity_url(folder, left))
    assert {left, right} <= set(members(page))


def test_a_store_obeys_an_answer_at_once(store, page):
    visit(page, store)
    expect(page.locator("#rerun")).to_be_hidden()
    left, right = shown_pair(page)
    press(page, "s")
    visit(page, entity_url(store, left))
    assert {left, right} <= set(members(page))
    expect(page.get_by_role("region", name="Decisions")).to_contain_text("Same")
    expect(page.get_by_role("region", name="History")).to_be_visible()


def test_undo_goes_back_through_answers_and_skips_after_a_reload(either, page):
    visit(page, either)
    seen = []
    for key in ["s", "k", "d", "ArrowRight"]:
        seen.append(shown_pair(page))
        press(page, key)
    current = shown_pair(page)
    assert current not in seen
    assert [decision["same"] for decision in decisions(page, either)] == [False, True]

    page.reload()
    settle(page)
    assert shown_pair(page) == current
    for pair in reversed(seen):
        press(page, "u")
        assert shown_pair(page) == pair
    assert decisions(page, either) == []
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()


def test_the_list_of_decisions_undoes_any_one(either, page):
    visit(page, either)
    first = shown_pair(page)
    click(page, "Different")
    click(page, "Same")
    page.get_by_role("link", name="Decisions").click()
    expect(page.locator(".decisions .tag")).to_have_text(["Same", "Different"])
    click(page, re.compile(f"Undo.*({' and '.join(first)}|{' and '.join(reversed(first))})"))
    expect(page.locator(".decisions .tag")).to_have_text(["Same"])
    page.go_back()
    assert shown_pair(page) == first


def test_skipped_pairs_come_back_until_nothing_is_left(hil, page):
    visit(page, small_store(hil, ONE_PAIR))
    click(page, "Skip")
    expect(page.locator("main h1")).to_have_text("Only skipped pairs are left")
    click(page, "Review skipped pairs")
    press(page, "d")
    expect(page.locator("main h1")).to_have_text("Nothing to review")
    press(page, "u")
    assert shown_pair(page) == ["people:1", "people:2"]


def test_skipping_goes_past_the_first_batch_of_pairs(hil, page):
    page.clock.install()
    visit(page, small_store(hil, "id,team,name,email\n" + "".join(f"{n},x,Name {n},\n" for n in range(11))))
    seen = set()
    for _ in range(55):
        seen.add(pair := tuple(shown_pair(page)))
        page.keyboard.press("k")
        expect(page.locator(".pair thead a")).not_to_have_text(pair)
        page.clock.fast_forward(1000)
        settle(page)
    assert len(seen) == 55
    expect(page.locator("main")).to_contain_text("You have skipped 55 pairs.")


def test_stray_keys_answer_nothing(hil, page):
    visit(page, url := small_store(hil, TRIO))
    for key in ["Control+s", "Alt+d", "Shift+S", "/", "s", "d", "Escape"]:
        press(page, key)
    page.dispatch_event("body", "keydown", {"key": "s", "repeat": True})
    settle(page)
    assert decisions(page, url) == []


def test_a_double_press_answers_one_pair(hil, page):
    page.clock.install(time=0)
    visit(page, url := small_store(hil, TRIO))
    page.clock.pause_at(3600)
    page.keyboard.type("dd")
    expect(page.locator(".progress")).to_contain_text("1 decided")
    page.keyboard.press("d")
    page.clock.resume()
    settle(page)
    assert len(decisions(page, url)) == 1


def test_the_later_of_two_stewards_is_told_of_a_contradiction(either, page, new_page):
    other = new_page(refusals=[409])
    visit(page, either)
    visit(other, either)
    pair = shown_pair(other)
    press(page, "s")
    press(other, "d")
    expect(other.locator("#alert")).to_contain_text(re.compile(f"Not saved.*{pair[0]}"))
    assert shown_pair(other) == shown_pair(page) != pair
    assert [decision["same"] for decision in decisions(page, either)] == [True]


def test_a_failed_request_keeps_the_pair(hil, new_page):
    page = new_page(refusals=["ERR_FAILED"])
    visit(page, small_store(hil, TRIO))
    pair = shown_pair(page)
    page.route("**/review/decisions", lambda route: route.abort(), times=1)
    press(page, "d")
    expect(page.locator("#alert")).to_contain_text("The server did not answer.")
    assert shown_pair(page) == pair

    # Once the answer is saved, its pair must go, even if the next cannot be had.
    page.route("**/review/summary", lambda route: route.abort(), times=1)
    press(page, "d")
    expect(page.locator("main h1")).to_have_text("This could not be loaded")
    click(page, "Try again")
    assert shown_pair(page) != pair


def test_differences_are_marked_but_not_case_spacing_or_missing_values(hil, page):
    visit(page, small_store(hil, ONE_PAIR))
    expect(page.locator(".pair tbody th")).to_have_text(["id", "team", "name", "email", "born", "phone"])
    expect(page.locator(".pair mark")).to_have_text(["u", "V", "03", "03"])
    expect(page.get_by_role("row", name="email")).to_contain_text("missing")


def test_a_word_in_another_files_column_is_no_difference(hil, page):
    hil.write("people.csv", "id,team,name,email\n1,x,Ada M Quill,\n")
    hil.write("staff.csv", "id,team,surname,forename,email\n1,x,QUILL,ADA,\n")
    hil.write("rules.hil", RULES.replace("people b", "staff b") + "load staff from 'staff.csv' key id;")
    hil.command("store", "init", "store", "rules.hil")
    visit(page, hil.serve("store"))
    expect(page.locator(".pair mark")).to_have_text(["M"])
    expect(page.get_by_role("row", name="Ada M Quill")).to_contain_text(re.compile("QUILL.*ADA"))


def test_search_leads_to_an_entity_and_back(either, page):
    visit(page, either)
    search(page, "no such person")
    expect(page.locator("main h1")).to_contain_text("Nothing found")
    search(page, "victoria penwell")
    page.locator(".results a").first.click()
    expect(page.get_by_role("region", name="Golden record")).to_contain_text(re.compile("penwell", re.IGNORECASE))
    expect(page.get_by_role("region", name="Links")).to_be_visible()
    expect(page.locator(".origin").filter(has_text="crm:").first).to_be_visible()
    expect(page.locator(".members mark").first).to_be_visible()

    before = members(page)
    page.reload()
    expect(page.locator(".members h3")).to_have_text(before)
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("victoria penwell")
    expect(page.locator(".results a").first).to_be_visible()


def test_a_record_that_is_split_off_a_folders_entity_leaves_at_the_next_run(hil, folder, page):
    visit(page, entity_url(folder, "crm:1025"))
    before = members(page)
    click(page, "Split off crm:1219")
    expect(page.get_by_role("article").filter(has_text="crm:1219")).to_contain_text("Leaves at the next run")
    assert members(page) == before
    assert len(decisions(page, folder)) == len(before) - 1

    hil.command("run", "out/rules.hil")
    assert clusters(hil)["crm:1025"] != clusters(hil)["crm:1219"]
    visit(page, entity_url(folder, "crm:1025"))
    assert "crm:1219" not in members(page)


def test_a_split_in_a_store_is_one_step(hil, page):
    url = small_store(hil, TRIO.replace(",\n", ",ada@example.org\n"))
    visit(page, entity_url(url, "people:1"))
    click(page, "Split off people:3")
    assert members(page) == ["people:1", "people:2"]
    assert len(decisions(page, url)) == 2
    press(page, "u")
    assert members(page) == ["people:1", "people:2", "people:3"]
    assert decisions(page, url) == []


def test_markup_and_odd_names_stay_text(hil, page):
    key = "<b>&key=#/?%"
    people = f"id,team,name,email,{MARKUP},__proto__\n{key},x,{MARKUP},,<i>one</i>,a\n2,x,<i>Ada</i>,,<i>two</i>,b\n"
    visit(page, small_store(hil, people))

    def expect_text(*texts):
        for text in texts:
            expect(page.locator("main")).to_contain_text(text)
        expect(page.locator("img, i")).to_have_count(0)

    expect(page.get_by_role("rowheader", name=MARKUP)).to_be_visible()
    expect_text("__proto__", "<i>one</i>", key)
    press(page, "s")
    expect(page.get_by_role("status")).to_contain_text(key)
    search(page, "<i>one</i>")
    page.locator(".results a").click()
    expect_text("Golden record", MARKUP, "__proto__", "<i>two</i>", key)


def test_no_view_scrolls_sideways_on_a_phone(hil, page):
    long = "w" * 200
    url = small_store(hil, f"id,team,name,email,{long}\n{long},x,{long},,1\n2,x,Ada,,2\n3,x,Ida,,3\n")
    page.set_viewport_size({"width": 380, "height": 700})
    visit(page, url)
    press(page, "s")
    for route in ["/", "/decisions", f"/search?q={long}", f"/search?q={long}x", f"/entity?source=people&key={long}"]:
        visit(page, f"{url}/#{route}")
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 380, route


def test_a_token_is_asked_for_once(hil, new_page):
    token = "a-token-for-this-test-only"
    page = new_page(refusals=[401])
    page.goto(small_store(hil, TRIO, HIL_TOKEN=token))
    field = page.get_by_label("Token")
    field.fill("wrong")
    field.press("Enter")
    expect(page.get_by_text("That token was not accepted.")).to_be_visible()
    field.fill(token)
    field.press("Enter")
    click(page, "Different")
    page.reload()
    expect(page.locator(".progress")).to_contain_text("1 decided")
    expect(field).to_be_hidden()
