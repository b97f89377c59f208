// The entities that are likeliest to be two, for a steward to split or confirm.

import * as api from "./api.js";
import {
  count, el, emptyState, entityUrl, heading, recordLink, scoreText, undoButton, valueList, valuesOf,
} from "./elements.js";

export async function suspectsView(page) {
  const { suspects } = await api.suspects();
  const undo = page.work.canUndo && undoButton(page);
  if (suspects.length === 0) {
    return emptyState("No entity looks wrong",
      el("p", {}, "Every entity is well held together, or has been decided on."),
      undo && el("div", { class: "buttons" }, undo));
  }
  return [
    el("div", { class: "title" }, heading("Entities that may be two"), undo),
    el("p", { class: "quiet lead" }, "Each is shown as the two groups that are least firmly linked. Those with most at stake come first."),
    el("div", { class: "suspects" }, suspects.map((suspect) => card(page, suspect))),
  ];
}

function card(page, { groups, score, links, pairs }) {
  const first = groups[0].records[0];
  const name = `entity ${first.entity_id}`;
  const decide = (own, same, report) => () => page.act(() => page.work.decide(own, same, report));
  const sizes = groups.map(({ size }) => size).join(" and ");
  const best = score === null ? "" : `, ${links > 1 ? "at best " : ""}of score ${scoreText(score)}`;
  return el("article", { class: "card" },
    el("div", { class: "title" },
      el("h2", {}, el("a", { href: entityUrl(first) }, `Entity ${first.entity_id}`)),
      el("p", { class: "grow" }, `Groups of ${sizes}, held by ${count(links, "link")}${best}`),
      el("div", { class: "actions" },
        el("button", { "aria-label": `Confirm ${name}`, click: decide([pairs[0]], true, `Confirmed ${name}.`) }, "Confirm"),
        el("button", { "aria-label": `Split ${name}`, click: decide(pairs, false, `Split ${name} in two.`) }, "Split"))),
    el("div", { class: "groups" }, groups.map(group)));
}

function group({ size, records }) {
  return el("ul", {},
    records.map((record) => el("li", {}, recordLink(record), " ", valueList(valuesOf(record)))),
    size > records.length && el("li", { class: "quiet" }, `and ${count(size - records.length, "more record")}`));
}
