// Finding an entity, looking at it, and splitting a record off it.

import * as api from "./api.js";
import { decisionList, pairKey, undoButton } from "./pairs.js";
import {
  count, el, emptyState, entityUrl, heading, idOf, memberLists, missing, nameOf, recordLink, scoreText, timeOf,
} from "./table.js";

/** The resolution functions whose names say little to someone who does not write rules. */
const PLAIN_NAMES = new Map([
  ["coalesce", "first found"],
  ["vote", "commonest"],
  ["min", "least"],
  ["max", "greatest"],
  ["choose", "preferred source"],
  ["choose_depending", "follows another column"],
  ["escalate", "undisputed"],
]);

export async function searchView(_page, parameters) {
  const query = parameters.get("q") ?? "";
  const { records, more } = await api.search(query);
  if (records.length === 0) {
    return emptyState(`Nothing found for “${query}”`,
      el("p", {}, "A record must have every word. Try fewer words, or name a record as ",
        el("code", {}, "source:key"), "."));
  }
  const found = count(records.length, "entity", "entities");
  return [
    el("div", { class: "title" },
      heading(`Results for “${query}”`),
      el("p", {}, more ? `The first ${found}. Add a word to narrow the search.` : found)),
    el("ul", { class: "card rows results" }, records.map(result)),
  ];
}

function result(record) {
  const values = record.cells.map(([, value]) => value).filter((value) => value && value !== record.key);
  return el("li", {},
    el("a", { href: entityUrl(record) },
      el("b", {}, nameOf(record)),
      el("span", { class: "grow" }, values.join(" · ")),
      el("span", { class: "tag" }, count(record.entity_size, "record"))));
}

export async function entityView(page, parameters) {
  const entity = await api.entity(parameters.get("source") ?? "", parameters.get("key") ?? "");
  const { members, links, decisions, history } = entity;
  const canUndoHere = page.work.lastDecided.some((id) => members.some((member) => nameOf(member) === nameOf(id)));
  const section = (title, ...content) => el("section", { "aria-label": title }, el("h2", {}, title), content);
  return [
    el("div", { class: "title" }, heading(`Entity ${entity.entity_id}`), canUndoHere && undoButton(page)),
    entity.golden && section("Golden record", goldenTable(entity)),
    section("Records",
      members.length > 1 && el("p", { class: "quiet" },
        el("mark", {}, "Marked"), ` text differs among these ${members.length} records.`),
      memberCards(page, entity)),
    links.length > 0 && section("Links", el("ul", { class: "card rows" }, links.map(linkItem))),
    decisions.length > 0 && section("Decisions", decisionList(page, decisions)),
    history.length > 0 && section("History", el("ol", { class: "card rows" }, history.map(historyItem))),
  ];
}

/** Each golden value beside its lineage. */
function goldenTable({ golden, lineage }) {
  const hasLineage = lineage.length > 0;
  const origin = (column) => {
    const entries = lineage.filter((entry) => entry.column === column);
    const name = entries[0]?.function;
    const how = PLAIN_NAMES.get(name) ?? name?.replaceAll("_", " ");
    return el("td", { class: "origin" }, entries.map(nameOf).join(", "), " ", how && el("span", { class: "tag" }, how));
  };
  const titles = ["Column", "Value", hasLineage && "Taken from"].filter(Boolean);
  return el("div", { class: "card" }, el("table", { class: "golden" },
    el("thead", {}, el("tr", {}, titles.map((title) => el("th", { scope: "col" }, title)))),
    el("tbody", {}, golden.map(([column, value]) => el("tr", {},
      el("th", { scope: "row" }, column),
      el("td", {}, value === null ? missing() : el("bdi", { class: "value" }, value)),
      hasLineage && origin(column))))));
}

function memberCards(page, { members, decisions }) {
  const apart = new Set(decisions.filter(({ same }) => !same).map(({ left, right }) => pairKey([left, right])));
  const splitControl = (member) => {
    // Pairs that are apart already are left out, so that an undo takes back only this split.
    const pairs = () => members
      .filter((other) => other !== member)
      .map((other) => [member, other].map(idOf))
      .filter((pair) => !apart.has(pairKey(pair)));
    if (apart.size > 0 && pairs().length === 0) return el("span", { class: "tag different" }, "Leaves at the next run");
    const split = () => page.act(() => page.work.decide(pairs(), "different", `Split off ${nameOf(member)}.`));
    return el("button", { "aria-label": `Split off ${nameOf(member)}`, click: split }, "Split off");
  };
  const lists = memberLists(members);
  return el("div", { class: "members" }, members.map((member, place) => el("article", { class: "card" },
    el("div", { class: "title" }, el("h3", {}, nameOf(member)), members.length > 1 && splitControl(member)),
    lists[place])));
}

function linkItem({ left, right, score, rule }) {
  return el("li", {},
    el("span", { class: "grow" }, recordLink(left), " and ", recordLink(right)),
    score !== null && el("span", { class: "quiet" }, `Score ${scoreText(score)}`),
    rule !== null && el("span", { class: "tag" }, rule));
}

const historyItem = ({ at, text }) => el("li", {}, el("span", { class: "grow" }, text), timeOf(at));
