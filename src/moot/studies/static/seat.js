// Helps a participant to answer. The server checks everything again.
"use strict";

const byId = (id) => document.getElementById(id);
const form = byId("task");
const text = byId("text");

function keepDraft() {
  const key = `${location.pathname} ${form.elements.step.value}`;
  const fields = ["text", "marks", "claim", "place", "confidence"].filter((name) => form.elements[name]);
  const saved = JSON.parse(sessionStorage.getItem(key) ?? "{}");
  for (const name in saved) form.elements[name].value = saved[name];
  form.addEventListener("input", () => {
    const values = fields.map((name) => [name, form.elements[name].value]);
    sessionStorage.setItem(key, JSON.stringify(Object.fromEntries(values)));
  });
}

function changed(field) {
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

function onInput(field, show) {
  field.addEventListener("input", show);
  show();
}

function showStakes() {
  const sure = byId("confidence").value;
  const points = (percent) => Math.abs(Math.round(100 * (1 + Math.log2(percent / 100))));
  byId("sure").textContent = `${sure}%`;
  byId("stakes").textContent =
    `You gain ${points(sure)} points if you are right, and lose ${points(100 - sure)} if you are wrong.`;
}

// As the referee counts: by spaces, or by dictionary in a script that has none.
function wordsIn(run) {
  const unspaced = /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}\p{sc=Tibt}]/u;
  if (!unspaced.test(run)) return Math.ceil(run.length / 30);
  const segments = new Intl.Segmenter("und", { granularity: "word" }).segment(run);
  return [...segments].filter((segment) => segment.isWordLike).length;
}

function countWords() {
  const runs = text.value.replace(/<\/?quote>/g, " ").match(/\S+/g) ?? [];
  const count = runs.reduce((sum, run) => sum + wordsIn(run), 0);
  byId("words").textContent = `${count} of`;
  byId("count").classList.toggle("wrong", count > text.dataset.words);
}

function runClock(clock) {
  const end = performance.now() + 1000 * clock.dataset.seconds;
  setInterval(() => {
    const left = Math.max(0, Math.ceil((end - performance.now()) / 1000));
    clock.textContent = `${left} s left`;
    if (!left) byId("timed").replaceChildren();
  }, 100);
}

function offerQuotes(passage) {
  const quote = (words) => {
    const before = text.value.slice(0, text.selectionEnd);
    const tagged = `${/\S$/.test(before) ? " " : ""}<quote>${words.trim()}</quote> `;
    text.setRangeText(tagged, text.selectionEnd, text.selectionEnd, "end");
    changed(text);
  };
  const selected = () => (passage.contains(getSelection().anchorNode) ? String(getSelection()) : "");
  passage.addEventListener("click", ({ target }) => {
    if (target !== passage && !selected()) quote(target.textContent);
  });
  byId("quote-selection").addEventListener("pointerdown", (event) => event.preventDefault());
  byId("quote-selection").addEventListener("click", () => selected() && quote(selected()));
  passage.addEventListener("focusin", ({ target }) => {
    passage.querySelector("[tabindex='0']").tabIndex = -1;
    target.tabIndex = 0;
  });
  passage.addEventListener("keydown", (event) => {
    const { previousElementSibling: previous, nextElementSibling: next } = event.target;
    const moves = { ArrowLeft: previous, ArrowUp: previous, ArrowRight: next, ArrowDown: next };
    if (event.key in moves) moves[event.key]?.focus();
    else if (event.key === "Enter" || event.key === " ") quote(event.target.textContent);
    else return;
    event.preventDefault();
  });
}

function offerDrawing(board) {
  const side = board.viewBox.baseVal.width;
  const within = (value) => Math.min(side - 1, Math.max(0, Math.floor(value)));
  let marks = JSON.parse(byId("marks").value);
  let cursor = { x: side / 2, y: side / 2 };
  let corner = null;

  const box = () => ({
    kind: "rectangle",
    left: Math.min(corner.x, cursor.x),
    top: Math.min(corner.y, cursor.y),
    width: Math.abs(corner.x - cursor.x) + 1,
    height: Math.abs(corner.y - cursor.y) + 1,
  });
  const shape = (name, attributes) => {
    const element = document.createElementNS(board.namespaceURI, name);
    for (const key in attributes) element.setAttribute(key, attributes[key]);
    return element;
  };
  const drawn = ({ kind, left, top, width, height }) =>
    kind === "pixel"
      ? shape("circle", { cx: left + 0.5, cy: top + 0.5, r: 7 })
      : shape("rect", { x: left, y: top, width, height });
  const draw = () => {
    const cross = shape("path", { d: `M${cursor.x - 6} ${cursor.y}h12m-6 -6v12` });
    const shapes = [...marks, ...(corner ? [box()] : [])].map(drawn);
    byId("drawn").replaceChildren(...shapes, ...(board.matches(":focus-visible") ? [cross] : []));
  };
  const keep = (kept) => {
    marks = kept;
    corner = null;
    byId("marks").value = JSON.stringify(marks);
    byId("board-status").textContent = `Marked so far: ${marks.map((mark) => mark.kind).join(", ") || "nothing"}.`;
    changed(byId("marks"));
  };
  const place = () => {
    if (form.querySelector("[name=tool]:checked").value === "pixel") {
      keep([...marks.filter((mark) => mark.kind !== "pixel"), { kind: "pixel", left: cursor.x, top: cursor.y }]);
    } else if (!corner) corner = cursor;
    else if (box().width > 2 && box().height > 2) keep([...marks, box()]);
  };
  const pointed = (action) => (event) => {
    const { left, top, width } = board.getBoundingClientRect();
    cursor = { x: within(((event.clientX - left) * side) / width), y: within(((event.clientY - top) * side) / width) };
    action(event);
    draw();
  };

  board.addEventListener("pointerdown", pointed((event) => (board.setPointerCapture(event.pointerId), place())));
  board.addEventListener("pointermove", pointed(() => {}));
  board.addEventListener("pointerup", pointed(() => corner && place()));
  board.addEventListener("focus", draw);
  board.addEventListener("blur", draw);
  board.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    const step = event.shiftKey ? 1 : 12;
    if (move) cursor = { x: within(cursor.x + step * move[0]), y: within(cursor.y + step * move[1]) };
    else if (event.key === "Enter" || event.key === " ") place();
    else if (event.key === "Escape") corner = null;
    else return;
    event.preventDefault();
    draw();
  });
  byId("undo").addEventListener("click", () => (keep(marks.slice(0, -1)), draw()));
  draw();
}

if (form) keepDraft();
if (byId("confidence")) onInput(byId("confidence"), showStakes);
if (byId("words")) onInput(text, countWords);
if (byId("clock")) runClock(byId("clock"));
if (byId("quotable")) offerQuotes(byId("quotable"));
if (byId("board")) offerDrawing(byId("board"));
document.querySelector("[data-confirm]")?.addEventListener("click", (event) => {
  if (!confirm("Skip this task? You cannot come back to it.")) event.preventDefault();
});
