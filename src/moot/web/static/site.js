// Keeps a page current, and shows a quote's place in the passage.
"use strict";

const POLL_MS = 1000;

async function follow() {
  const region = document.querySelector("[data-version]");
  if (!region) return;
  const reloads = "reload" in region.dataset;
  const inUse = () =>
    !reloads && (region.querySelector(":focus-visible") || !getSelection().isCollapsed);
  try {
    if (reloads || !(document.hidden || inUse())) {
      const url = new URL(location);
      url.searchParams.set("since", region.dataset.version);
      const response = await fetch(url);
      if (response.status === 200 && reloads) return location.replace(location.pathname);
      if (response.status === 200) swap(region, await response.text());
    }
  } catch {
    // The server may be restarting, so keep asking.
  }
  setTimeout(follow, POLL_MS);
}

function swap(region, html) {
  const fresh = new DOMParser().parseFromString(html, "text/html").querySelector("[data-version]");
  const open = [...region.querySelectorAll("details")].map((details) => details.open);
  fresh.querySelectorAll("details").forEach((details, n) => (details.open = open[n] ?? details.open));
  region.replaceWith(fresh);
}

async function followProblems() {
  const banner = document.querySelector("[data-problems]");
  if (!banner) return;
  try {
    const response = await fetch(`problems?since=${banner.dataset.problems}`);
    if (response.status === 200) banner.outerHTML = await response.text();
  } catch {
    // The server may be restarting, so keep asking.
  }
  setTimeout(followProblems, POLL_MS);
}

function showQuote() {
  for (const mark of document.querySelectorAll("[data-quotes]")) {
    mark.classList.toggle("shown", mark.dataset.quotes.split(" ").includes(location.hash.slice(1)));
  }
}

addEventListener("hashchange", showQuote);
showQuote();
setTimeout(follow, POLL_MS / 2);
setTimeout(followProblems, POLL_MS);
