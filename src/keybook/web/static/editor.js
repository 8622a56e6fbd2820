// Keeps the editor's draft in localStorage, and saves it without leaving the page on failure.

const getForm = () => document.querySelector("form.editor");
const readInputs = () => Object.fromEntries(new FormData(getForm()));
const storageKey = getForm().dataset.storageKey;
const loadedInputs = readInputs();
// A conflict rebases the form but not the stored draft, so a restored draft shows it again.
let base = { expect: loadedInputs.expect, expect_key: loadedInputs.expect_key };
let isSaving = false;
let isClosed = false;

function showNotice(id) {
  const notice = document.getElementById(id);
  notice.hidden = false;
  notice.scrollIntoView({ block: "nearest" });
}

function storeDraft() {
  const inputs = readInputs();
  if (JSON.stringify(inputs) === JSON.stringify(loadedInputs)) return localStorage.removeItem(storageKey);
  try {
    localStorage.setItem(storageKey, JSON.stringify({ ...inputs, ...base }));
  } catch {
    showNotice("storage-full");
  }
}

function discardDraft() {
  isClosed = true;
  localStorage.removeItem(storageKey);
}

function restoreDraft() {
  const draft = JSON.parse(localStorage.getItem(storageKey));
  if (!draft) return;
  const form = getForm();
  for (const [name, value] of Object.entries(draft)) form.elements[name].value = value;
  base = { expect: draft.expect, expect_key: draft.expect_key };
  form.hidden = false;
  showNotice("draft-restored");
}

async function saveDraft() {
  const submitted = readInputs();
  const body = new URLSearchParams({ ...submitted, is_fetch: "true" });
  const response = await fetch(getForm().action, { method: "POST", body });
  if (response.ok) {
    discardDraft();
    return location.assign(response.headers.get("Location"));
  }
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.querySelector("form.editor")) return showNotice(response.status === 403 ? "forbidden" : "unreachable");
  const edited = Object.entries(readInputs()).filter(([name, value]) => value !== submitted[name]);
  document.querySelector("main").replaceChildren(...page.querySelector("main").childNodes);
  for (const [name, value] of edited) getForm().elements[name].value = value; // typed during the request
  scrollTo(0, 0);
}

document.addEventListener("input", ({ target }) => target.form === getForm() && storeDraft());
document.addEventListener("click", (event) => {
  if (event.target.matches("[data-discard]")) discardDraft();
});
document.addEventListener("submit", async (event) => {
  if (event.target !== getForm()) return;
  event.preventDefault();
  if (isSaving || isClosed) return;
  isSaving = true;
  storeDraft(); // Another tab of this editor may have replaced or discarded the stored draft.
  await saveDraft().catch(() => showNotice("unreachable"));
  isSaving = false;
});
addEventListener("pageshow", ({ persisted }) => persisted && isClosed && location.reload());
restoreDraft();
