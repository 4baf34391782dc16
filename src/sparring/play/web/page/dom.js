// Everything from the server enters the page as text, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const created = document.createElement(tag);
  created.className = className;
  created.append(...children);
  return created;
}

export function button(className, onPress, ...children) {
  const created = element("button", className, ...children);
  created.type = "button";
  // The second click of a double click would be a second move.
  created.addEventListener("click", (event) => event.detail === 2 || onPress());
  return created;
}

// Replaces a list of buttons. Focus stays on the one with the same `value`, never on another that
// took its place. Returns false if the focus was lost.
export function refill(list, children) {
  const focused = list.contains(document.activeElement) ? document.activeElement : null;
  list.replaceChildren(...children);
  if (!focused || focused === list) return true;
  const same = [...list.querySelectorAll("button")].find((each) => each.value === focused.value);
  same?.focus({ preventScroll: true });
  return Boolean(same);
}

export const percent = (share) => (share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
