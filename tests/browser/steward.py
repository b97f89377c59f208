"""What a steward does on the review page, and small data to do it on."""

import csv
from pathlib import Path
from urllib.parse import urlencode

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
    return page.request.get(f"{url}/review/decisions").json()["actions"]


def clusters(hil):
    return {f"{row['_source']}:{row['_key']}": row["entity_id"] for row in table(hil, "clusters.csv")}


def table(hil, name):
    with open(hil.folder / "out" / name, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def true_entities():
    with open(Path(__file__).parents[2] / "rules/customers/truth.csv", encoding="utf-8") as file:
        return {row["id"]: row["entity"] for row in csv.DictReader(file)}


def small_folder(hil, people):
    hil.write("people.csv", people)
    hil.command("dedup", "people.csv", "-o", "out")
    return hil.serve("out")


def pair_url(url, *records):
    ends = [urlencode(dict(zip(["source", "key"], record.split(":"), strict=True))) for record in records]
    return f"{url}/#/pair?{'&'.join(ends)}"
