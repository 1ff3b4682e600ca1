// Every page works without this script. It fetches the parts that were not ready once they
// are on screen, and adds a few conveniences.
"use strict";

// A browser has six connections to a server, and a click must find one free.
const fetchesAtOnce = 4;
const onScreen = new Set();
let fetching = 0;

const observer = new IntersectionObserver((entries) => {
  for (const entry of entries) {
    if (entry.isIntersecting) {
      onScreen.add(entry.target);
    } else {
      onScreen.delete(entry.target);
    }
  }
  fetchNext();
}, { rootMargin: "200px" });

function fetchNext() {
  for (const part of onScreen) {
    if (fetching === fetchesAtOnce) {
      return;
    }
    onScreen.delete(part);
    observer.unobserve(part);
    fetching++;
    fill(part).finally(() => {
      fetching--;
      fetchNext();
    });
  }
}

async function fill(part) {
  try {
    // A page's own URL may have a login in it, which fetch refuses.
    const response = await fetch(location.origin + part.dataset.source);
    const text = await response.text();
    if (response.headers.get("Content-Type")?.startsWith("text/html")) {
      part.innerHTML = text;
    } else {
      showProblem(part, text);
    }
  } catch {
    showProblem(part, "the server could not be reached");
  }
  part.removeAttribute("aria-busy");
}

// showProblem is for a failure that the server could not put into a page.
function showProblem(part, cause) {
  const problem = document.getElementById("unreachable").content.cloneNode(true);
  problem.querySelector(".cause").textContent = cause;
  part.replaceChildren(problem);
}

async function copy(button) {
  await navigator.clipboard.writeText(button.dataset.copy);
  const icon = button.querySelector("use");
  icon.setAttribute("href", "#icon-check");
  setTimeout(() => icon.setAttribute("href", "#icon-copy"), 1500);
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (menu !== except) {
      menu.open = false;
    }
  }
}

// showPoint puts a point of the chart into words.
function showPoint(event) {
  const point = event.target.closest?.(".point");
  if (point) {
    const readout = document.querySelector(".readout");
    readout.textContent = point.querySelector("title").textContent;
    readout.classList.add("picked");
  }
}

function moveInChart(event, point) {
  const points = [...document.querySelectorAll(".point")];
  const at = points.indexOf(point);
  const next = points[{ ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: points.length - 1 }[event.key]];
  if (next) {
    event.preventDefault();
    point.setAttribute("tabindex", "-1");
    next.setAttribute("tabindex", "0");
    next.focus();
  }
}

function useShortcut(event) {
  const target = [...document.querySelectorAll("[data-key]")].find((element) => element.dataset.key === event.key);
  if (target) {
    event.preventDefault();
    target.focus();
    target.click();
  }
}

document.addEventListener("keydown", (event) => {
  const menu = event.target.closest(".menu[open]");
  const point = event.target.closest(".point");
  if (event.metaKey || event.ctrlKey && !event.altKey) {
    return;
  }
  if (menu && event.key === "Escape") {
    menu.open = false;
    menu.querySelector("summary").focus();
  } else if (point) {
    moveInChart(event, point);
  } else if (!event.target.closest("input, select")) {
    useShortcut(event);
  }
});

document.addEventListener("click", (event) => {
  closeMenus(event.target.closest(".menu"));
  const button = event.target.closest("[data-copy]");
  if (button) {
    copy(button);
  }
});

document.addEventListener("input", (event) => {
  const input = event.target;
  if (input.matches("[data-submits]")) {
    input.form.requestSubmit();
  } else if (input.matches("[data-narrows]")) {
    for (const choice of input.closest(".popup").querySelectorAll(".choices label")) {
      choice.hidden = !choice.querySelector("bdi").textContent.toLowerCase().includes(input.value.toLowerCase());
    }
  }
});

// A list of suggestions shows only those that match the field, so a click empties it.
for (const input of document.querySelectorAll("input[list=revisions]")) {
  const value = input.value;
  input.addEventListener("pointerdown", () => {
    if (value && input.value === value && document.activeElement !== input) {
      input.placeholder = value;
      input.value = "";
    }
  });
  input.addEventListener("blur", () => { input.value ||= value; });
}

document.addEventListener("pointerover", showPoint);
document.addEventListener("focusin", showPoint);

for (const part of document.querySelectorAll("[data-source]")) {
  observer.observe(part);
}
for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = !navigator.clipboard;
}
