"""Teaching and auditing on the review page."""

import re

import pytest
from playwright.sync_api import expect
from steward import click, clusters, press, shown_pair, table, true_entities, visit

TRUTH = true_entities()


def answer(page, count):
    given = []
    for _ in range(count):
        left, right = page.locator(".pair thead th").evaluate_all("all => all.map(own => own.firstChild.textContent)")
        given.append((left, right, TRUTH[left] == TRUTH[right]))
        press(page, "s" if given[-1][2] else "d")
    return given


def links(hil):
    return {tuple(row.values())[:4] for row in table(hil, "links.csv")}


def files(hil, *names):
    return [(hil.folder / "out" / name).read_bytes() for name in names]


def test_it_asks_the_questions_of_the_file(hil, folder, page):
    visit(page, folder)
    for row in table(hil, "questions.csv")[:3]:
        assert shown_pair(page) == [f"{row[f'{side}_source']}:{row[f'{side}_key']}" for side in ["left", "right"]]
        press(page, "k")
    expect(page.locator(".progress")).to_contain_text(f"{len(table(hil, 'review.csv'))} doubtful pairs")


def test_it_shows_what_answers_change_and_applies_them_as_the_command_would(hil, page):
    command = ["dedup", *hil.copy_customers(), "--ignore", "email", "-o", "out"]
    hil.command(*command)
    visit(page, hil.serve("out"))
    expect(page.locator("#apply")).to_be_hidden()
    given = answer(page, 10)
    panel = page.get_by_role("region", name="What your answers change")
    expect(panel).to_contain_text(re.compile("10 new answers.*[1-9] mistakes? put right.*still likely to help"))
    while "gain little" not in panel.inner_text():
        assert len(given) < 100
        given += answer(page, 1)
        expect(panel).to_contain_text(f"{len(given)} new answers")
    gained, lost = (int(re.search(rf"(\d+) links? to {word}", panel.inner_text())[1]) for word in ["gain", "drop"])
    before = links(hil)
    assert len(given) >= 20

    click(page, "Apply answers")
    expect(page.get_by_role("status")).to_contain_text("The answers are applied.")
    expect(page.locator("#apply")).to_be_hidden()
    assert abs(len(links(hil) - before) - gained) + abs(len(before - links(hil)) - lost) <= 2
    assert all((clusters(hil)[left] == clusters(hil)[right]) == same for left, right, same in given)
    names = ["rules.hil", "golden.csv", "questions.csv", "report.html"]
    applied = files(hil, *names)
    assert f"and {len(given)} answers".encode() in applied[0]
    hil.command(*command)
    assert files(hil, *names) == applied


def test_applying_keeps_an_edit_to_the_rules(hil, folder, page):
    visit(page, folder)
    given = answer(page, 6)
    hil.write("out/rules.hil", files(hil, "rules.hil")[0].decode().replace("score >= 0.5", "score >= 0.6"))
    edited = files(hil, "rules.hil")
    click(page, "Apply answers")
    expect(page.locator(".teaching")).to_contain_text("These rules are your own")
    assert files(hil, "rules.hil") == edited
    assert all((clusters(hil)[left] == clusters(hil)[right]) == same for left, right, same in given)
    assert all(words in files(hil, "report.html")[0] for words in [b"compared: full name", b"placeholders are read"])


def test_an_audit_is_drawn_and_answered_and_opens_the_report(hil, folder, page):
    visit(page, f"{folder}/#/audit")
    expect(page.locator("main h1")).to_have_text("This result is unchecked")
    page.get_by_label("Pairs").fill("12")
    click(page, "Draw a sample")
    expect(page.locator("main")).not_to_contain_text(re.compile("Score|merged|other record"))
    answer(page, 3)
    press(page, "u")
    expect(page.locator(".progress")).to_contain_text("2 of 12 answered")
    answer(page, 10)
    expect(page.locator(".finding").first).to_have_text(re.compile(r"[\d.]+% of the merged pairs are right"))
    finding = page.locator(".finding").first.inner_text()
    assert finding in hil.command("audit", "out").stdout
    assert table(hil, "decisions.csv") == []
    page.goto((hil.folder / "out/report.html").as_uri())
    expect(page.locator("h1 + p")).to_contain_text(finding)


@pytest.mark.parametrize("route", ["/", "/suspects", "/audit", "/decisions", "/merge?source=crm&key=1025&q=smith"])
def test_no_view_of_a_folder_scrolls_sideways_on_a_phone(folder, page, route):
    page.set_viewport_size({"width": 360, "height": 700})
    visit(page, folder)
    press(page, "s")
    visit(page, f"{folder}/#{route}")
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 360
