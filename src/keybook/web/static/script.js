// For every page: incremental search, polling of the check, menus and keyboard shortcuts.

// Return the response body. Throw an Error with a message for the user if the request fails.
async function fetchText(url, signal) {
  let response, text;
  try {
    response = await fetch(url, { signal });
    text = await response.text();
  } catch {
    throw new Error("The server is not reachable. Run `kb ui` and open the address that it prints.");
  }
  if (response.ok) return text;
  const message = parseDocument(text).querySelector("[role=alert]")?.textContent ?? text;
  throw new Error(`The server returned status ${response.status}. ${message.trim()}`);
}

function parseDocument(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

function createAlert(message) {
  const note = document.createElement("div");
  note.className = "note bad";
  note.setAttribute("role", "alert");
  note.appendChild(document.createElement("p")).textContent = message;
  return note;
}

function replaceElements(newDocument, ...selectors) {
  for (const selector of selectors) {
    document.querySelector(selector).replaceChildren(...newDocument.querySelector(selector).childNodes);
  }
}

const search = document.querySelector("input[type=search]");
async function updateResults(signal) {
  const url = `/?${new URLSearchParams(new FormData(search.form))}`;
  try {
    const newDocument = parseDocument(await fetchText(url, signal));
    if (signal.aborted) return;
    replaceElements(newDocument, "#results", "#side");
    const presentLink = document.querySelector(".past a");
    if (presentLink) presentLink.href = newDocument.querySelector(".past a").href;
    history.replaceState(null, "", url);
  } catch (error) {
    if (!signal.aborted) document.querySelector("#results").replaceChildren(createAlert(error.message));
  }
}

let debounceTimer, searchController;
search?.addEventListener("input", () => {
  clearTimeout(debounceTimer);
  searchController?.abort(); // An older response must not replace a newer one.
  searchController = new AbortController();
  debounceTimer = setTimeout(updateResults, 100, searchController.signal);
});

if (matchMedia("(max-width: 760px)").matches) document.querySelector("#side")?.removeAttribute("open");

const checking = document.querySelector("#checking");
async function pollCheckStatus() {
  let newDocument;
  try {
    if (JSON.parse(await fetchText("/checking")).running) return setTimeout(pollCheckStatus, 300);
    newDocument = parseDocument(await fetchText(checking.dataset.again));
  } catch (error) {
    checking.remove();
    return document.querySelector("#findings").prepend(createAlert(error.message));
  }
  const getFindingsText = (page) => page.querySelector("#findings").textContent;
  if (getFindingsText(newDocument) === getFindingsText(document)) return checking.remove();
  if (!document.querySelector(".finding")) return replaceElements(newDocument, "header nav", "#review");
  // Offer a link: replacing the list could move a button that the user is about to click.
  const link = document.createElement("a");
  link.href = checking.dataset.again;
  link.textContent = "Show the latest findings";
  checking.replaceWith(link);
}
if (checking) pollCheckStatus();

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(except);
}

document.addEventListener("click", (event) => closeMenus(event.target));
document.addEventListener("toggle", ({ target }) => {
  if (target.matches(".actions .menu[open]")) target.querySelector("[name=why]").focus();
}, true);

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const isTyping = target.matches("input, textarea");
  if (key === "Escape") {
    target.closest(".menu")?.querySelector("summary").focus();
    closeMenus(null);
  } else if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.matches("textarea")) {
    target.form.requestSubmit();
  } else if (key === "/" && search && !isTyping) {
    event.preventDefault();
    search.select();
  } else if ((key === "ArrowDown" || key === "ArrowUp") && !event.isComposing) {
    const focusTargets = [search, ...document.querySelectorAll(".rows a")];
    if (!focusTargets.includes(target)) return;
    event.preventDefault();
    focusTargets[focusTargets.indexOf(target) + (key === "ArrowDown" ? 1 : -1)]?.focus();
  }
});

// Ignore the second click of a double click on a button that modifies the store.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
});
