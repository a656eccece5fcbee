// The list of classes: the model's guesses first, narrowed by what is typed.

import { $, element, percent, rows } from "./dom.js";

const N_KEYS = 9;
const plain = text => text.normalize("NFKC").toLowerCase().replace(/[\s_-]+/g, " ").trim();
const breakable = name => name.split(/(?<=_)/).flatMap(part => [part, element("wbr")]);

// Lower is better, and -1 is no match: the whole name, its start, its words, its descriptions.
function rank({ name, descriptions }, typed) {
  const own = plain(name), hasAll = text => typed.split(" ").every(word => text.includes(word));
  const tests = [own === typed, own.startsWith(typed), hasAll(own), hasAll(plain([name, ...descriptions].join(" ")))];
  return tests.indexOf(true);
}

export class Choices {
  classes = [];
  /** With several labels a row, those that are ticked; otherwise null. */
  ticked = null;
  #chances = new Map();
  #listed = [];
  #active = -1;

  /** `choose` is called with a class's name, and `create` with the name for a new class. */
  constructor(choose, create) {
    this.pick = at => {
      const one = this.#listed[at];
      if (one) (one.isNew ? create : choose)(one.name);
    };
    $("filter").addEventListener("input", () => this.#draw());
  }

  get typed() {
    return $("filter").value.trim();
  }

  /** Start on another row. The order then stays, so that no refit moves a class under a finger. */
  offer(guesses, ticked) {
    this.#chances = new Map(guesses);
    this.ticked = ticked && new Set(ticked);
    this.clear();
  }

  clear() {
    $("filter").value = "";
    this.#draw();
  }

  toggle(name) {
    if (!this.ticked.delete(name)) this.ticked.add(name);
    this.clear();
  }

  move(step) {
    this.#activate(Math.max(0, Math.min(this.#active + step, this.#listed.length - 1)));
    $("choices").children[this.#active]?.scrollIntoView({ block: "nearest" });
  }

  /** Pick the class under the cursor, and say whether there is one. */
  pickActive() {
    const at = this.#active;
    this.pick(at);
    return at >= 0;
  }

  #draw() {
    const typed = plain(this.typed), places = [...this.#chances.keys()];
    const place = ({ name }) => places.indexOf(name) + 1 || Infinity;
    let listed = this.classes.toSorted((a, b) => place(a) - place(b) || 0);
    if (typed) {
      const ranks = new Map(listed.map(one => [one, rank(one, typed)]));
      listed = listed.filter(one => ranks.get(one) >= 0).sort((a, b) => ranks.get(a) - ranks.get(b));
      if (ranks.get(listed[0]) !== 0) listed.push({ name: this.typed, descriptions: [], isNew: true });
    }
    this.#listed = listed;
    $("choices").replaceChildren(...listed.map((one, at) => this.#item(one, at)));
    $("choices").classList.toggle("several", Boolean(this.ticked));
    $("choices").scrollTop = 0;
    $("hint").textContent = this.#hint();
    const acceptsGuess = !this.ticked && places.length > 0;
    this.#activate(typed || acceptsGuess ? 0 : -1);
  }

  #hint() {
    if (!this.classes.length) return "Type a name for the first class.";
    if (this.typed) return "↑ ↓ move, and ↵ chooses";
    if (this.ticked?.size) return `Ticked: ${[...this.ticked].join("; ")}`;
    return this.ticked ? "1–9 tick a class" : "1–9 choose a class";
  }

  #item({ name, descriptions, count, isNew }, at) {
    const chance = this.#chances.get(name), about = descriptions.join(" · ");
    // A refit is not calibrated, so its probability gets a bar and no figure.
    const bar = chance >= 0.005 && element("span", { className: "chance", title: "How far the model leans to it" });
    if (bar) bar.style.setProperty("--chance", percent(chance));
    const tally = count > 0 && element("small", {}, rows(count));
    return element(
      "li",
      { id: `choice-${at}`, role: "option", className: isNew ? "new" : "", onclick: () => this.pick(at) },
      element("kbd", {}, isNew ? "+" : !this.typed && at < N_KEYS && `${at + 1}`),
      element("b", {}, element("bdi", {}, ...breakable(isNew ? `New class “${name}”` : name)), " ", tally),
      bar,
      about && element("small", { className: "about", title: about, dir: "auto" }, about),
    );
  }

  #activate(active) {
    this.#active = this.#listed.length ? active : -1;
    [...$("choices").children].forEach((item, at) => {
      item.classList.toggle("active", at === active);
      item.ariaSelected = this.ticked ? this.ticked.has(this.#listed[at].name) : at === active;
    });
    $("filter").setAttribute("aria-activedescendant", active < 0 ? "" : `choice-${active}`);
  }
}
