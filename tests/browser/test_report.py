"""report.html, opened from its file."""

import csv

import pytest
from playwright.sync_api import expect

SECTIONS = ["Columns", "Blocking", "Weights", "Scores", "Entity sizes", "Sample entities", "Doubtful pairs"]


def open_report(hil, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url := (hil.folder / "hil-out" / "report.html").as_uri())
    assert requests == [url]


def test_it_opens_on_the_answer_and_has_each_part(hil, page):
    hil.command("dedup", *hil.copy_customers())
    with open(hil.folder / "hil-out" / "golden.csv", encoding="utf-8") as golden:
        entities = len(list(csv.DictReader(golden)))
    open_report(hil, page)

    expect(page.locator("h1")).to_have_text(f"578 records describe {entities} entities")
    expect(page.locator("h1 + p")).to_contain_text("This result is unchecked")
    expect(page.locator("h2")).to_have_text(SECTIONS)
    expect(page.locator("#entities table mark").first).to_be_visible()
    threshold = page.locator("line.threshold").bounding_box()["x"]
    assert page.locator("#scores rect.linked").first.bounding_box()["x"] >= threshold
    assert page.locator("#scores rect.apart").last.bounding_box()["x"] < threshold
    page.get_by_role("navigation").get_by_role("link", name="Doubtful pairs").click()
    expect(page.locator("#doubts h2")).to_be_in_viewport()


def test_it_counts_the_pairs_that_the_review_page_has_left(hil, page, new_page):
    hil.command("dedup", *hil.copy_customers())
    url, requests = hil.serve("hil-out"), new_page().request
    with open(hil.folder / "hil-out" / "review.csv", encoding="utf-8-sig") as review:
        first = next(csv.DictReader(review))
    pair = [{name: first[f"{side}_{name}"] for name in ["source", "key"]} for side in ["left", "right"]]
    assert requests.post(f"{url}/review/decisions", data={"pairs": [pair], "same": False}).ok
    hil.command("run", "hil-out/rules.hil", "--report", "hil-out/report.html")
    pending = requests.get(f"{url}/review/summary").json()["doubtful"]
    open_report(hil, page)

    expect(page.locator(".lead a")).to_have_text(f"{pending} doubtful pairs")


@pytest.mark.parametrize("width", [360, 1280])
def test_markup_stays_text_and_nothing_sticks_out(hil, page, width):
    name, cell = "<img src=x onerror=alert(1)>", "</style><script>alert(2)</script>" + "W" * 200
    rows = [f"{n},Ada Quill{'e' * (n % 2)},ada{n // 2}@example.org,{cell}" for n in range(40)]
    hil.write("people.csv", "\n".join([f"id,name,email,{name}", *rows]))
    hil.command("dedup", "people.csv")
    page.set_viewport_size({"width": width, "height": 800})
    open_report(hil, page)

    assert page.locator("script, img").count() == 0
    expect(page.locator("#columns").get_by_text(name)).to_be_visible()
    expect(page.locator("#entities").get_by_text(cell[:40]).first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
