// Everything from the server enters the page as text, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function button(className, onPress, ...children) {
  const made = element("button", className, ...children);
  made.type = "button";
  // The second click of a double click would be a second move.
  made.addEventListener("click", (event) => event.detail === 2 || onPress());
  return made;
}

// Makes a list of buttons anew. The keyboard stays on the one with the same `value`, never on
// another that took its place. Returns false if it had to be dropped.
export function refill(list, children) {
  const focused = list.contains(document.activeElement) ? document.activeElement : null;
  list.replaceChildren(...children);
  if (!focused || focused === list) return true;
  const same = [...list.querySelectorAll("button")].find((each) => each.value === focused.value);
  same?.focus({ preventScroll: true });
  return Boolean(same);
}

export const percent = (share) => (share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
