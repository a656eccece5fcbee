// The rows that a search found, each with a box to tick.

import { $, element, number, rows } from "./dom.js";

const boxes = () => [...$("hits").querySelectorAll("input")];

export class Hits {
  #query = "";
  #summary = "";
  /** The rows that were unticked, which stay so while the query stays. */
  #refused = new Set();

  constructor() {
    $("hits").addEventListener("change", ({ target }) => this.#tick([target], target.checked));
    $("tick-all").addEventListener("change", ({ target }) => this.#tick(boxes(), target.checked));
  }

  /** None while the list is that of an earlier query, which the person has typed over. */
  get ticked() {
    if (this.#query !== $("query").value) return [];
    return boxes().filter(box => box.checked).map(box => Number(box.value));
  }

  /** Those to put last in the results of `query`, so that they leave room for the others. */
  refused(query) {
    return query === this.#query ? [...this.#refused] : [];
  }

  show(query, { n_found, n_unlabelled, hits }) {
    this.#refused = new Set(this.refused(query));
    this.#query = query;
    const shown = hits.length < n_found ? `, ${number(hits.length)} shown` : "";
    this.#summary = `${rows(n_found)} found, ${number(n_unlabelled)} without a label${shown}`;
    $("hits").replaceChildren(...hits.map(hit => this.#item(hit)));
    $("hits").scrollTop = 0;
    this.#count();
  }

  #item({ row, pieces, labels, guess }) {
    const checked = !labels.length && !this.#refused.has(row);
    const text = pieces.map((piece, at) => (at % 2 ? element("mark", {}, piece) : piece));
    const label = labels.length
      ? element("small", { className: "given", title: labels.join("; ") }, labels.join("; "))
      : guess && element("small", { title: `The model guesses ${guess}` }, `${guess}?`);
    const box = element("input", { type: "checkbox", value: row, checked });
    return element("li", {}, element("label", {}, box, element("span", { dir: "auto" }, ...text), label));
  }

  #tick(some, checked) {
    for (const box of some) {
      box.checked = checked;
      this.#refused[checked ? "delete" : "add"](Number(box.value));
    }
    this.#count();
  }

  #count() {
    const n = this.ticked.length, isAll = n === boxes().length;
    Object.assign($("tick-all"), { checked: n > 0 && isAll, indeterminate: n > 0 && !isAll });
    $("found").textContent = `${this.#summary}. The class that you choose goes to the ${number(n)} ticked.`;
  }
}
