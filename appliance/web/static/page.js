// Every page works without this. It keeps the first one fresh, and offers the time zones.
"use strict";

const live = document.getElementById("live");

async function refresh() {
  try {
    if (document.hidden) return;
    const answer = await fetch("/?live", { signal: AbortSignal.timeout(10000) });
    if (answer.status === 403) return location.reload();
    if (!answer.ok) throw new Error(answer.statusText);
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").body;
    [...fresh.children].forEach((section, index) => replace(live.children[index], section));
    document.getElementById("offline").hidden = true;
  } catch {
    document.getElementById("offline").hidden = false;
  } finally {
    setTimeout(refresh, 1000);
  }
}

// Only what has changed, and the keyboard keeps its place.
function replace(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const focused = old.contains(document.activeElement) && document.activeElement.getAttribute("href");
  old.replaceWith(fresh);
  [...fresh.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus();
}

if (live) setTimeout(refresh, 1000);
document.getElementById("zones")?.append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option(zone)));
