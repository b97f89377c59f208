"""The review page, as a steward uses it."""

import re

import pytest
from playwright.sync_api import expect
from steward import (
    MARKUP,
    ONE_PAIR,
    RULES,
    TRIO,
    click,
    clusters,
    decisions,
    entity_url,
    members,
    pair_url,
    press,
    search,
    settle,
    shown_pair,
    small_folder,
    small_store,
    visit,
)


def test_the_next_run_obeys_an_answer_on_a_folder(hil, folder, page):
    visit(page, folder)
    left, right = shown_pair(page)
    was_merged = clusters(hil)[left] == clusters(hil)[right]
    press(page, "d" if was_merged else "s")
    assert shown_pair(page) != [left, right]
    expect(page.locator(".progress")).to_contain_text("1 decided")

    hil.command("run", "out/rules.hil")
    assert (clusters(hil)[left] == clusters(hil)[right]) != was_merged
    visit(page, entity_url(folder, left))
    assert (right in members(page)) != was_merged


def test_a_store_obeys_an_answer_at_once(store, page):
    visit(page, store)
    left, right = shown_pair(page)
    press(page, "s")
    expect(page.locator("#apply")).to_be_hidden()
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
    queue = page.request.get(f"{either}/review/queue").json()["pairs"]
    assert first in [[f"{record['source']}:{record['key']}" for record in pair["records"]] for pair in queue]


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
    visit(page, small_store(hil, "id,team,name,email\n" + "".join(f"{n},x,Name {n},\n" for n in range(11))))
    seen = set()
    for _ in range(55):
        seen.add(pair := tuple(shown_pair(page)))
        page.keyboard.press("k")
        expect(page.locator(".pair thead a")).not_to_have_text(pair)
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


def test_every_quick_key_counts(either, page):
    visit(page, either)
    page.keyboard.type("dsdkdu")
    expect(page.get_by_role("status")).to_contain_text("Undone")
    assert [decision["same"] for decision in decisions(page, either)] == [False, True, False]


def test_the_keys_work_on_a_russian_keyboard(hil, page):
    visit(page, url := small_store(hil, TRIO))
    for key, code in [("в", "KeyD"), ("ы", "KeyS"), ("г", "KeyU")]:
        page.dispatch_event("body", "keydown", {"key": key, "code": code})
    expect(page.get_by_role("status")).to_contain_text("Undone")
    assert [decision["same"] for decision in decisions(page, url)] == [False]


@pytest.mark.parametrize("key", ["s", "d"])
def test_an_undo_leaves_the_answer_that_another_steward_gave_since(either, page, new_page, key):
    first = new_page(refusals=[409])
    visit(first, either)
    pair = shown_pair(first)
    press(first, "s")
    visit(page, f"{either}/#/decisions")
    click(page, re.compile("Undo"))
    visit(page, pair_url(either, *pair))
    press(page, key)
    press(first, "u")
    expect(first.locator("#alert")).to_contain_text("Someone else has decided")
    assert [decision["same"] for decision in decisions(page, either)] == [key == "s"]


def test_the_later_of_two_stewards_is_told_of_a_contradiction(either, page, new_page):
    other = new_page(refusals=[409])
    visit(page, either)
    visit(other, either)
    pair = shown_pair(other)
    press(page, "s")
    press(other, "d")
    expect(other.locator("#alert")).to_contain_text(re.compile(f"Not done.*{pair[0]}"))
    assert shown_pair(other) == pair
    press(other, "k")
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
    expect(page.get_by_role("article").filter(has_text="crm:1219")).to_contain_text("Leaves when applied")
    assert members(page) == before
    assert [len(action["pairs"]) for action in decisions(page, folder)] == [len(before) - 1]

    hil.command("run", "out/rules.hil")
    assert clusters(hil)["crm:1025"] != clusters(hil)["crm:1219"]
    visit(page, entity_url(folder, "crm:1025"))
    assert "crm:1219" not in members(page)


def test_a_split_in_a_store_is_one_step(hil, page):
    url = small_store(hil, TRIO.replace(",\n", ",ada@example.org\n"))
    visit(page, entity_url(url, "people:1"))
    click(page, "Split off people:3")
    assert members(page) == ["people:1", "people:2"]
    assert [len(action["pairs"]) for action in decisions(page, url)] == [2]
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
    for route in [
        "/",
        "/suspects",
        "/decisions",
        f"/search?q={long}",
        f"/search?q={long}x",
        f"/entity?source=people&key={long}",
    ]:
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


def test_two_entities_are_merged_from_outside_the_queue(either, page):
    visit(page, entity_url(either, "crm:1025"))
    before = members(page)
    click(page, "Merge with…")
    page.get_by_role("searchbox", name="The other entity").fill("priya garcia")
    page.keyboard.press("Enter")
    page.locator(".results a").first.click()
    other = shown_pair(page)[1]
    click(page, "Same")
    if page.locator("#apply").is_visible():
        click(page, "Apply answers")
    assert {*before, other} <= set(members(page))


def test_decisions_show_names(either, page):
    visit(page, pair_url(either, "crm:1193", "billing:A00918"))
    press(page, "d")
    visit(page, f"{either}/#/decisions")
    expect(page.locator(".decisions li")).to_contain_text("Priya García")
    expect(page.locator(".decisions li")).to_contain_text("GARCIA · PRIYA")


def test_a_pair_from_two_layouts_is_aligned_and_explained(either, page):
    visit(page, pair_url(either, "billing:A00405", "crm:1228"))
    for name in ["phone", "born", "email"]:
        expect(page.get_by_role("row", name=name).get_by_role("img", name="equal")).to_be_visible()
    expect(page.get_by_role("row", name="Imogen Redby")).to_contain_text("IMGOEN RDEBY")
    expect(page.get_by_role("rowheader", name="Surname")).to_have_count(0)
    expect(page.locator(".reasons.for")).to_contain_text(re.compile(r"born \+\d"))

    visit(page, pair_url(either, "crm:1180", "crm:1057"))
    expect(page.get_by_role("row", name="born")).to_contain_text("missing")
    expect(page.locator(".pair")).not_to_contain_text("1900")


PEOPLE = """id,name,phone,born
a,Jürgen Müller,+44 7700 900216,1961-02-03
b,Tomasz Kingsby,07700 900555,1980-04-05
c,محمد عبد الله,+44 7700 900777,1975-06-07
"""


def test_search_finds_a_record_however_it_is_spelt(hil, page):
    visit(page, small_folder(hil, PEOPLE))
    spellings = {
        "Jurgen Muller": "a",
        "Juergen Mueller": "a",
        "07700900216": "a",
        "Kingsby, Tomasz": "b",
        "2": "b",
        "05/04/1980": "b",
    }
    for words, key in spellings.items():
        search(page, words)
        expect(page.locator(".results b").first).to_have_text(f"people:{key}")


def test_an_arabic_name_leaves_its_phone_and_date_in_order(hil, page):
    visit(page, small_folder(hil, PEOPLE))
    search(page, "900777")
    lefts = page.locator(".results .grow").evaluate("""row => {
        const texts = document.createTreeWalker(row, NodeFilter.SHOW_TEXT), lefts = [];
        while (texts.nextNode()) {
            for (const { index } of texts.currentNode.data.matchAll(/\\d+/g)) {
                const range = new Range();
                range.setStart(texts.currentNode, index);
                range.setEnd(texts.currentNode, index + 1);
                lefts.push(range.getBoundingClientRect().left);
            }
        }
        return lefts;
    }""")
    assert len(lefts) == 6
    assert lefts == sorted(lefts)


def test_the_telling_columns_come_before_seventy_flags(hil, page):
    def row(number, name):
        return ",".join([*("yn"[(number // 2 + flag) % 2] for flag in range(70)), name, f"p{number // 2}@example.org"])

    names = [
        f"{given} {family}"
        for given in ["Ada", "Ben", "Ida", "Tom"]
        for family in ["Quill", "Ostrow", "Brandt", "Penford"]
    ]
    rows = [row(number, names[number // 2]) for number in range(32)]
    url = small_folder(hil, "\n".join([",".join([*(f"flag{n}" for n in range(70)), "name", "email"]), *rows]))
    visit(page, url)
    expect(page.locator(".pair tbody th").first).to_have_text("name")
    assert page.evaluate("document.documentElement.scrollHeight") < 1000
    search(page, "ostrow")
    expect(page.locator(".results .grow").first).to_have_text(re.compile(r"^\w+ Ostrow"))
    page.locator(".results a").first.click()
    expect(page.locator(".golden tbody th").first).to_have_text("name")
    page.goto((hil.folder / "out/report.html").as_uri())
    for part in ["#columns", "#entities"]:
        expect(page.locator(f"{part} tbody th").first).to_have_text("name")


@pytest.mark.parametrize("make", [small_store, small_folder])
def test_a_split_from_a_large_entity_is_one_action_on_a_short_page(hil, page, make):
    url = make(hil, "id,team,name,email\n" + "".join(f"{n},x,Ada Quill,ada@example.org\n" for n in range(38)))
    visit(page, entity_url(url, "people:1"))
    click(page, "Split off people:7")
    assert page.evaluate("document.documentElement.scrollHeight") < 3000
    visit(page, f"{url}/#/decisions")
    expect(page.locator(".decisions li")).to_have_text([re.compile("people:7.*and 36 more pairs")])
    click(page, re.compile("Undo"))
    expect(page.locator("main h1")).to_have_text("No decisions yet")
    visit(page, entity_url(url, "people:7"))
    assert len(members(page)) == 38


def test_two_groups_that_one_link_holds_are_offered_to_split_or_confirm(hil, page):
    rows = [f"{n},x,Name {n},{'ab'[n // 4]}@example.org,{555 if n in (3, 4) else ''}" for n in range(8)]
    hil.write("people.csv", "\n".join(["id,team,name,email,phone", *rows]))
    hil.write("rules.hil", RULES.replace("a.email = b.email", "a.email = b.email, phone: a.phone = b.phone"))
    hil.command("store", "init", "store", "rules.hil")
    visit(page, f"{(url := hil.serve('store'))}/#/suspects")
    expect(page.locator(".suspects article")).to_have_text([re.compile("Groups of 4 and 4, held by 1 link")])
    click(page, "Confirm")
    expect(page.locator("main h1")).to_have_text("No entity looks wrong")
    press(page, "u")
    click(page, "Split")
    visit(page, entity_url(url, "people:0"))
    assert members(page) == [f"people:{n}" for n in range(4)]
