// Users' text reaches the page only through `append` and `textContent`, so it stays text.

export const $ = id => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const number = value => value.toLocaleString("en");
export const percent = share => `${Math.round(100 * share)}%`;
export const rows = n => `${number(n)} ${n === 1 ? "row" : "rows"}`;
