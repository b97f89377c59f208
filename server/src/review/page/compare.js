// Records as elements, with the differences between them marked.

import { count, el, missing, nameOf, recordLink, tellingFirst } from "./elements.js";

const WORD_LETTER = /[\p{L}\p{N}\p{S}]/u;
/** Texts that share less than this of their letters are marked whole, since scattered marks are hard to read. */
const ALIKE = { word: 0.6, phrase: 0.8 };
/** A value belongs beside another if more than this share of it is found there. */
const MOSTLY = 0.5;
/** These keep long texts and large entities from stalling the page. */
const MAX_STEPS = 4_000_000;
const MAX_SAMPLED_WORDS = 20;
const MAX_COMPARED_MEMBERS = 10;

/** More columns than this that the rules ignore are folded away. */
const MOST_IGNORED = 4;

const VERDICTS = { equal: ["=", "equal"], close: ["≈", "written differently"], differs: ["≠", "differs"] };

export const areMerged = ([left, right]) => left.entity_id === right.entity_id;

/** Two records side by side: in the golden record's columns if the rules give those, and else as they were written. */
export function pairTable({ records, attributes }, { columns, teaching }, { isBlind = false } = {}) {
  const title = (record) => {
    const others = record.entity_size - (areMerged(records) ? 2 : 1);
    const company = others > 0 && `${areMerged(records) ? "both " : ""}with ${count(others, "other record")}`;
    return el("th", { scope: "col" }, isBlind ? nameOf(record) : [recordLink(record), " ", company && el("small", {}, company)]);
  };
  // Such as the key, or a surname that is part of the name, unless the other record has more to say there.
  const isRepeated = (name) => records.every(({ key }, side) => {
    const { value = null, clean = null } = attributes[side].find((own) => own.name === name) ?? {};
    const isPart = attributes[side].some((whole) => whole.clean !== null && ` ${whole.value} `.includes(` ${value} `));
    return value === null || (clean === null && (value === key || isPart));
  });
  const mapped = (record, side) => {
    const cell = ({ name, value, clean }) => [name, isRepeated(name) ? null : value, clean];
    const cells = attributes[side].map(cell);
    return { ...record, source: "", cells: tellingFirst(cells, columns) };
  };
  const shown = attributes.every((own) => own.length > 0) ? records.map(mapped) : records;
  const rows = compare(...shown.map(cellsOf)).filter((row) => cellsIn(row).some(hasValue));
  const ignored = teaching?.ignored ?? [];
  const lines = rows.map((row) => pairRow(row, ignored));
  const unused = lines.filter((line) => line.className === "ignored");
  const unfold = ({ target }) => target.closest("tr").replaceWith(...unused);
  const fold = el("tr", {}, el("td", { colspan: 4 }, el("button", { click: unfold }, `Show ${unused.length} ignored columns`)));
  return el("table", { class: "pair" },
    el("thead", {}, el("tr", {}, el("td"), title(records[0]), el("td", { class: "verdict" }), title(records[1]))),
    el("tbody", {}, lines.filter((line) => !unused.includes(line)), unused.length > MOST_IGNORED ? fold : unused));
}

function pairRow(row, ignored) {
  const shown = { left: row.left.filter(hasValue), right: row.right.filter(hasValue) };
  const title = row.isRest && !isOneColumn(shown) ? "Other columns" : cellsIn(shown)[0].column;
  const isIgnored = ignored.includes(title);
  if (isIgnored) for (const cell of cellsIn(row)) cell.marked.clear();
  const side = (cells) => el("td", {}, cells.length === 0 ? missing() : cells.map((cell) =>
    el("div", {}, (cells.length > 1 || cell.column !== title) && el("small", {}, cell.column), valueOf(cell))));
  const verdict = isIgnored ? "ignored" : verdictOf(row);
  const [sign, label] = VERDICTS[verdict] ?? [];
  return el("tr", { class: verdict ?? false },
    el("th", { scope: "row" }, title, isIgnored && [" ", el("small", {}, "ignored")]),
    side(shown.left),
    el("td", { class: "verdict" }, sign && el("span", { role: "img", "aria-label": label, title: label }, sign)),
    side(shown.right));
}

function verdictOf({ left, right, isRest, isEqual }) {
  if (isEqual) return "equal";
  if ([...left, ...right].some((cell) => cell.marked.size > 0)) return "differs";
  if (isRest || !isComparable(left) || !isComparable(right)) return null;
  const text = (cells) => cells.map((cell) => cell.folded.join("")).join(" ");
  return text(left) === text(right) ? "equal" : "close";
}

/** A list of values for each record, in which whatever conflicts with another of them is marked. */
export function memberLists(records) {
  const members = records.map(cellsOf);
  members.slice(0, MAX_COMPARED_MEMBERS).forEach((member, place) => {
    for (const other of members.slice(place + 1)) compare(member, other);
  });
  // A column that a source fills in none of these records may be one that it does not have.
  const columnOf = (cell) => JSON.stringify([cell.source, cell.column]);
  const used = new Set(members.flat().filter(hasValue).map(columnOf));
  const entry = (cell) => used.has(columnOf(cell)) && [el("dt", {}, cell.column), el("dd", {}, valueOf(cell))];
  return members.map((cells) => el("dl", {}, cells.map(entry)));
}

function valueOf(cell) {
  if (!hasValue(cell)) return missing();
  const runs = [];
  cell.letters.forEach((letter, place) => {
    const isMarked = cell.marked.has(place);
    if (runs.at(-1)?.isMarked === isMarked) runs.at(-1).text += letter;
    else runs.push({ isMarked, text: letter });
  });
  return el("bdi", { class: "value" }, runs.map(({ isMarked, text }) => (isMarked ? el("mark", {}, text) : text)));
}

// Cells

const hasValue = (cell) => cell.letters.length > 0;
const textOf = (words) => words.map((word) => word.text).join("");
/** Keys always differ, which says nothing. */
const isComparable = (cells) => cells.every(hasValue) && cells.some((cell) => !cell.isKey);

/** Splits each value into letters and words. `marked` will hold the places of the letters that differ. */
function cellsOf({ source, key, cells }) {
  return cells.map(([column, value, clean = null]) => {
    const letters = (value ?? "").trim().match(/\P{M}\p{M}*|\p{M}+/gu) ?? [];
    const folded = letters.map((letter) => letter.normalize().toUpperCase().toLowerCase());
    const cell = { source, column, value, clean, letters, folded, words: [], marked: new Set(), isKey: value === key };
    folded.forEach((letter, place) => {
      if (!WORD_LETTER.test(letter)) return;
      if (cell.words.at(-1)?.end !== place) cell.words.push({ cell, text: "", start: place });
      cell.words.at(-1).text += letter;
      cell.words.at(-1).end = place + 1;
    });
    return cell;
  });
}

// Lining up columns

const cellsIn = (row) => [...row.left, ...row.right];
const isOneColumn = (row) => new Set(cellsIn(row).map((cell) => cell.column)).size <= 1;

/** Puts the cells that belong together into rows: by their columns' names, or else by their values. */
function lineUp(left, right) {
  const rowOf = new Map();
  const isLoose = (cell) => !rowOf.has(cell);
  const join = (one, other) => {
    const row = rowOf.get(one) ?? rowOf.get(other) ?? { left: [], right: [] };
    rowOf.set(one, row).set(other, row);
  };
  const joinNamesakes = (fits) => {
    for (const spell of [(name) => name, (name) => name.toLowerCase().replace(/[\s_-]/g, "")]) {
      for (const cell of left.filter(isLoose)) {
        const namesake = right.find((other) => isLoose(other) && spell(other.column) === spell(cell.column));
        if (namesake && fits(cell, namesake)) join(cell, namesake);
      }
    }
  };
  // Across files, an empty cell may stand for a column that its file lacks, or has under another name.
  joinNamesakes((one, other) => one.source === other.source || hasValue(one) === hasValue(other));
  const alike = lookalikes(left.filter(isLoose), right.filter(isLoose));
  for (const { one, other, to, fro } of alike) {
    // A part joins its whole, as a town does an address.
    if ((isLoose(one) && to > MOSTLY) || (isLoose(other) && fro > MOSTLY)) join(one, other);
  }
  if (alike.length === 0) joinNamesakes(() => true);

  const rest = { left: [], right: [], isRest: true };
  for (const cell of left) (rowOf.get(cell) ?? rest).left.push(cell);
  for (const cell of right) (rowOf.get(cell) ?? rest).right.push(cell);
  return [...new Set(left.map((cell) => rowOf.get(cell)).filter(Boolean)), rest];
}

/** The pairs of cells of which one is mostly found in the other, the most alike first. */
function lookalikes(left, right) {
  const candidates = (cells) => cells.filter((cell) => cell.words.length > 0 && !cell.isKey);
  return candidates(left)
    .flatMap((one) => candidates(right).map((other) => ({ one, other, to: share(one, other), fro: share(other, one) })))
    .filter(({ to, fro }) => Math.max(to, fro) > MOSTLY)
    .sort((a, b) => b.to + b.fro - (a.to + a.fro));
}

/** How much of a cell is found in another, allowing for typing errors and other spacing. */
function share(cell, other) {
  const [words, others] = [cell, other].map((each) => each.words.slice(0, MAX_SAMPLED_WORDS));
  const isNear = (a, b) => 2 * common(a, b).length >= 0.75 * (a.length + b.length);
  const isFound = ({ text }) =>
    (text.length > 2 && textOf(others).includes(text)) || others.some((word) => isNear(text, word.text));
  return textOf(words.filter(isFound)).length / textOf(words).length;
}

// Meaning

/** As the rules clean them or, where they do not, as phone numbers or dates in two forms. */
function meanTheSame(one, other) {
  if (!isComparable([one]) || !isComparable([other])) return false;
  if (one.clean !== null && other.clean !== null) return one.clean === other.clean;
  const [a, b] = [one.value, other.value].map((value) => value.trim());
  const phone = (text) => /^[\d\s+().-]+$/.test(text) && text.replace(/\D/g, "").match(/\d{9}$/)?.[0];
  return Boolean(phone(a)) && phone(a) === phone(b) || isSameDay(a, b) || isSameDay(b, a);
}

function isSameDay(iso, written) {
  const [year, month, day] = iso.match(/^(\d{4})-(\d\d)-(\d\d)$/)?.slice(1).map(Number) ?? [];
  const parts = written.match(/^(\d\d?)[./-](\d\d?)[./-](\d{4})$/)?.slice(1).map(Number).join();
  return [[day, month, year].join(), [month, day, year].join()].includes(parts);
}

// Marking

/** Marks the differences in the cells of two records, and gives their rows. */
function compare(left, right) {
  const rows = lineUp(left, right);
  const hasOneLayout = left.length === right.length && rows.every(isOneColumn);
  // Another file may keep a word in another column, as with a surname and a full name.
  const isElsewhere = (word, cells) => !hasOneLayout && cells.some((cell) =>
    cell.column !== word.cell.column && cell.words.some((other) => other.text === word.text));

  for (const row of rows) {
    row.isEqual = row.left.length === 1 && row.right.length === 1 && meanTheSame(row.left[0], row.right[0]);
    if (row.isEqual) continue;
    const words = [row.left, row.right].map((cells) => cells.flatMap((cell) => (cell.isKey ? [] : cell.words)));
    // Within one column order counts, so that a swapped day and month show.
    for (const [ours, theirs] of isOneColumn(row) ? unshared(...words) : [words]) {
      const [onLeft, onRight] = differingLetters(
        ours.filter((word) => !isElsewhere(word, right)),
        theirs.filter((word) => !isElsewhere(word, left)));
      // Nothing conflicts with a missing value.
      if (isComparable(row.right)) for (const { cell, place } of onLeft) cell.marked.add(place);
      if (isComparable(row.left)) for (const { cell, place } of onRight) cell.marked.add(place);
    }
  }
  return rows;
}

/** The runs of words, one from each side, that lie between the words that the sides share. */
function unshared(left, right) {
  const texts = (words) => words.map((word) => word.text);
  const anchors = [[-1, -1], ...common(texts(left), texts(right)), [left.length, right.length]];
  return anchors.slice(1).map(([i, j], n) => [left.slice(anchors[n][0] + 1, i), right.slice(anchors[n][1] + 1, j)]);
}

/** For each of two runs of words, its letters that the other lacks. */
function differingLetters(...runs) {
  const sides = runs.map((words) => words.flatMap(({ cell, start, end }) =>
    cell.folded.slice(start, end).map((text, offset) => ({ cell, text, place: start + offset }))));
  const shared = common(...sides.map((letters) => letters.map((letter) => letter.text)));
  const alike = runs.some((words) => words.length === 1) ? ALIKE.word : ALIKE.phrase;
  if (2 * shared.length < alike * (sides[0].length + sides[1].length)) return sides;
  return sides.map((letters, side) => {
    const kept = new Set(shared.map((places) => places[side]));
    return letters.filter((_, place) => !kept.has(place));
  });
}

/** A longest common subsequence, as pairs of places. Of very long sequences, only their common start. */
function common(a, b) {
  const places = [];
  let start = 0;
  for (; start < a.length && a[start] === b[start]; start++) places.push([start, start]);
  const [height, width] = [a.length - start, b.length - start];
  if (height * width > MAX_STEPS) return places;

  const lengths = Array.from({ length: height + 1 }, () => new Uint16Array(width + 1));
  const isMatch = (i, j) => a[start + i] === b[start + j];
  for (let i = height - 1; i >= 0; i--) {
    for (let j = width - 1; j >= 0; j--) {
      lengths[i][j] = isMatch(i, j) ? lengths[i + 1][j + 1] + 1 : Math.max(lengths[i + 1][j], lengths[i][j + 1]);
    }
  }
  for (let i = 0, j = 0; i < height && j < width; ) {
    if (isMatch(i, j)) places.push([start + i++, start + j++]);
    else if (lengths[i + 1][j] >= lengths[i][j + 1]) i++;
    else j++;
  }
  return places;
}
