// Keeps a page current, and shows the place of a quote or a step in its source.
"use strict";

const POLL_MS = 1000;

function poll(update, delay) {
  setTimeout(async () => {
    await update().catch(() => {}); // The server may be restarting, so keep asking.
    poll(update, POLL_MS);
  }, delay);
}

async function updatePage() {
  const region = document.querySelector("[data-version]");
  const reloads = "reload" in region.dataset;
  const inUse = region.querySelector(":focus-visible") || !getSelection().isCollapsed;
  if (!reloads && (document.hidden || inUse)) return;
  const url = new URL(location);
  url.searchParams.set("since", region.dataset.version);
  const response = await fetch(url);
  if (response.status !== 200) return;
  if (!reloads) return swap(region, await response.text());
  location.replace(location.pathname);
  await new Promise(() => {}); // Asking again would restart the navigation.
}

function swap(region, html) {
  const fresh = new DOMParser().parseFromString(html, "text/html").querySelector("[data-version]");
  const open = [...region.querySelectorAll("details")].map((details) => details.open);
  fresh.querySelectorAll("details").forEach((details, n) => (details.open = open[n] ?? details.open));
  region.replaceWith(fresh);
}

async function updateProblems() {
  const banner = document.querySelector("[data-problems]");
  const response = await fetch(`problems?since=${banner.dataset.problems}`);
  if (response.status === 200) banner.outerHTML = await response.text();
}

function showQuote() {
  for (const mark of document.querySelectorAll("[data-quotes]")) {
    mark.classList.toggle("shown", mark.dataset.quotes.split(" ").includes(location.hash.slice(1)));
  }
}

function showStep() {
  const step = document.getElementById("step");
  const work = step?.closest(".work");
  if (work && !location.hash) work.scrollTop = step.offsetTop - work.clientHeight / 3;
}

addEventListener("hashchange", showQuote);
showQuote();
showStep();
if (document.querySelector("[data-version]")) poll(updatePage, POLL_MS / 2);
if (document.querySelector("[data-problems]")) poll(updateProblems, POLL_MS);
