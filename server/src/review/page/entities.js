// Finding an entity, looking at it, merging it with another, and splitting a record off it.

import * as api from "./api.js";
import { memberLists } from "./compare.js";
import { correctionButtons } from "./corrections.js";
import { decisionList } from "./decisions.js";
import {
  count, el, emptyState, entityLink, entityUrl, heading, idOf, missing, nameOf, pairKey, recordLink, scoreText, tellingFirst, timeOf,
  undoButton, valueList, valuesOf,
} from "./elements.js";
import { reasonField, signedBy } from "./steward.js";

/** An entity of more records than this has a line for each, and not a card. */
const MOST_CARDS = 6;
/** Longer lists start folded. */
const MOST_UNFOLDED = 8;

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
  if (records.length === 0) return emptyState(`Nothing found for “${query}”`, searchAdvice());
  const found = count(records.length, "entity", "entities");
  return [
    el("div", { class: "title" },
      heading(`Results for “${query}”`),
      el("p", {}, more ? `The first ${found}. Add a word to narrow the search.` : found)),
    results(records, entityUrl),
  ];
}

const searchAdvice = () => el("p", {},
  "A record must have every word. Try fewer words, an entity's number, or a record's ", el("code", {}, "source:key"), ".");

function results(records, urlOf) {
  return el("ul", { class: "card rows results" }, records.map((record) => el("li", {},
    el("a", { href: urlOf(record) },
      el("b", {}, nameOf(record)),
      el("span", { class: "grow" }, valueList(valuesOf(record))),
      el("span", { class: "quiet" }, `Entity ${record.entity_id}`),
      el("span", { class: "tag" }, count(record.entity_size, "record"))))));
}

/** Finds the entity to merge another with. */
export async function mergeView(_page, parameters) {
  const record = { source: parameters.get("source") ?? "", key: parameters.get("key") ?? "" };
  const [query, { entity_id, members }] = [parameters.get("q") ?? "", await api.entity(record)];
  const others = (await api.search(query)).records.filter((other) => other.entity_id !== entity_id);
  const input = el("input", { type: "search", "aria-label": "The other entity", value: query, required: true, autofocus: !query });
  const submit = (event) => {
    event.preventDefault();
    location.hash = `#/merge?${new URLSearchParams({ ...record, q: input.value.trim() })}`;
  };
  const pairUrl = (other) => `#/pair?${new URLSearchParams(record)}&${new URLSearchParams(idOf(other))}`;
  return [
    el("div", { class: "title" }, heading(`Merge entity ${entity_id} with…`)),
    el("p", { class: "lead" }, valueList(valuesOf(members.find((member) => nameOf(member) === nameOf(record)) ?? members[0]).slice(0, 6))),
    el("form", { class: "find", submit }, input, el("button", { class: "primary" }, "Find")),
    others.length > 0 ? results(others, pairUrl) : query && el("div", { class: "quiet" }, el("p", {}, "No other entity was found."), searchAdvice()),
  ];
}

export async function entityView(page, parameters) {
  const [id, named] = [parameters.get("id"), { source: parameters.get("source") ?? "", key: parameters.get("key") ?? "" }];
  const entity = await api.entity(id === null ? named : { id });
  const { members, links, link_count, actions, history, household_id, related = [] } = entity;
  const record = id === null ? named : idOf(members[0]);
  const { kind, caller } = page.summary;
  const erase = kind === "store" && caller.role === "admin" &&
    el("button", { click: () => (location.hash = `#/erase?id=${entity.entity_id}`) }, "Erase…");
  const canUndoHere = page.work.lastDecided.some((id) => members.some((member) => nameOf(member) === nameOf(id)));
  const section = (title, ...content) => el("section", { "aria-label": title }, el("h2", {}, title), content);
  const folded = (label, list) => (list.children.length > MOST_UNFOLDED ? el("details", {}, el("summary", {}, label), list) : list);
  const merge = el("button", { click: () => (location.hash = `#/merge?${new URLSearchParams(record)}`) }, "Merge with…");
  const linksLabel = link_count > links.length ? `The weakest ${links.length} of ${count(link_count, "link")}` : count(link_count, "link");
  return [
    el("div", { class: "title" },
      heading(`Entity ${entity.entity_id}`),
      el("div", { class: "actions" }, canUndoHere && undoButton(page), merge, erase)),
    id !== null && id !== entity.entity_id && el("p", { class: "lead" }, `Entity ${id} was merged into this one.`),
    reasonField(page.summary),
    entity.golden && section("Golden record", goldenTable(page, entity)),
    section("Records",
      members.length > 1 && members.length <= MOST_CARDS && el("p", { class: "quiet" },
        el("mark", {}, "Marked"), ` text differs among these ${members.length} records.`),
      memberList(page, entity)),
    links.length > 0 && section("Links", folded(linksLabel, el("ul", { class: "card rows" }, links.map(linkItem)))),
    (related.length > 0 || household_id) && section("Related",
      household_id && el("p", { class: "quiet" }, `Household ${household_id}`),
      related.length > 0 && folded(count(related.length, "relation"), el("ul", { class: "card rows related" }, related.map(relatedItem)))),
    actions.length > 0 && section("Decisions", folded(count(actions.length, "decision"), decisionList(page, actions))),
    history.length > 0 && section("History",
      folded(count(history.length, "event"), el("ol", { class: "card rows" }, history.map(historyItem)))),
  ];
}

/** Each golden value beside its lineage. */
function goldenTable(page, entity) {
  const [{ golden, lineage }, { columns, kind, caller }] = [entity, page.summary];
  const [hasLineage, canCorrect] = [lineage.length > 0, kind === "store" && caller.role !== "read-only"];
  const origin = (column) => {
    const entries = lineage.filter((entry) => entry.column === column);
    if (entries[0]?.function === "correction") return el("td", { class: "origin" }, el("span", { class: "tag" }, "corrected"), signedBy(entries[0]));
    const name = entries[0]?.function;
    const how = PLAIN_NAMES.get(name) ?? name?.replaceAll("_", " ");
    const names = entries.length > 3 ? `${nameOf(entries[0])} and ${entries.length - 1} more` : entries.map(nameOf).join(", ");
    return el("td", { class: "origin" }, names, " ", how && el("span", { class: "tag" }, how));
  };
  const row = ([column, value]) => {
    const cell = el("td", {}, value === null ? missing() : el("bdi", { class: "value" }, value));
    return el("tr", {},
      el("th", { scope: "row" }, column), cell, hasLineage && origin(column),
      canCorrect && el("td", { class: "change" }, correctionButtons(page, entity, column, value, cell)));
  };
  const titles = ["Column", "Value", hasLineage && "Taken from"].filter(Boolean);
  return el("div", { class: "card" }, el("table", { class: "golden" },
    el("thead", {}, el("tr", {}, titles.map((title) => el("th", { scope: "col" }, title)), canCorrect && el("td", { class: "change" }))),
    el("tbody", {}, tellingFirst(golden, columns).map(row))));
}

function memberList(page, { members, actions }) {
  const apart = new Set(actions.filter(({ same }) => !same).flatMap(({ pairs }) => pairs.map(pairKey)));
  const splitControl = (member) => {
    // Pairs that are apart already are left out, so that an undo takes back only this split.
    const pairs = () => members
      .filter((other) => other !== member)
      .map((other) => [member, other].map(idOf))
      .filter((pair) => !apart.has(pairKey(pair)));
    if (apart.size > 0 && pairs().length === 0) return el("span", { class: "tag different" }, "Leaves when applied");
    const split = () => page.act(() => page.work.decide(pairs(), false, `Split off ${nameOf(member)}.`));
    return el("button", { "aria-label": `Split off ${nameOf(member)}`, click: split }, "Split off");
  };
  if (members.length > MOST_CARDS) {
    return el("ul", { class: "card rows members" }, members.map((member) => el("li", {},
      el("h3", {}, nameOf(member)), el("span", { class: "grow" }, valueList(valuesOf(member))), splitControl(member))));
  }
  const lists = memberLists(members);
  return el("div", { class: "members cards" }, members.map((member, place) => el("article", { class: "card" },
    el("div", { class: "title" }, el("h3", {}, nameOf(member)), members.length > 1 && splitControl(member)),
    lists[place])));
}

function linkItem({ records: [left, right], score, rule }) {
  return el("li", {},
    el("span", { class: "grow" }, recordLink(left), " and ", recordLink(right)),
    score !== null && el("span", { class: "quiet" }, `Score ${scoreText(score)}`),
    rule !== null && el("span", { class: "tag" }, rule));
}

const RELATIONS = { address: "Same address", phone: "Same phone", email: "Same e-mail", possible_match: "Possible match" };

function relatedItem({ entity_id, reason, value, score, record }) {
  return el("li", {},
    el("span", { class: "grow" }, entityLink(entity_id), " ", valueList(record?.label ?? [])),
    el("span", { class: "quiet" }, value ? el("bdi", {}, value) : score !== undefined && `Score ${scoreText(score)}`),
    el("span", { class: "tag" }, RELATIONS[reason]));
}

function historyItem(event) {
  const others = event.entities.length > 0 && [" See ", event.entities.map((id, place) => [place > 0 && ", ", entityLink(id)]), "."];
  return el("li", {}, el("div", { class: "grow" }, event.text, others, signedBy(event)), timeOf(event.at));
}
