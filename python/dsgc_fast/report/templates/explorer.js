// Fills Bokeh's plot, and ties it to the search box and the list. Users' text is set only as text.
(async () => {
  const element = (id) => document.getElementById(id);
  const { data, plot: item } = JSON.parse(element("explorer-data").textContent);
  const LISTED = 300, QUOTED = 30, NAME_LENGTH = 36;
  const rows = data.x.map((_, row) => row);
  const searched = rows.map((row) => `${data.texts[row]} ${data.ids[row]}`.toLowerCase());
  const outliers = new Set(data.outliers);
  const sources = new Map([...data.given.map(row => [row, "given"]), ...data.taught.map(row => [row, "teacher"])]);
  const about = rows.map((row) =>
    `${data.ids[row]} · ${sources.get(row) ?? `${data.measure} ${data.certainty[row]}%`}` +
    (outliers.has(row) ? " · outlier" : ""));

  await Bokeh.embed.embed_item(item, "map");
  const [plot, documents, names] = ["map", "documents", "names"].map(
    (name) => Bokeh.documents.at(-1).get_model_by_name(name));
  const [xs, ys] = [plot.x_range, plot.y_range];
  // `base` is the level of the whole map, and `level` the one that the zoom has reached.
  const state = { base: data.main, level: data.main, chosen: null, words: [], size: 0 };

  const add = (parent, tag, text, className = "") =>
    parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className, dir: "auto" }));
  const number = (value) => value.toLocaleString("en");
  const colour = (code) => data.palette[code % data.palette.length];
  const found = (row) => state.words.every((word) => searched[row].includes(word));
  const inChosen = (row) => !state.chosen || data.levels[state.chosen.level].codes[row] === state.chosen.code;
  const zoom = () => 1 / Math.min(xs.end - xs.start, ys.end - ys.start);
  // Each doubling of the scale brings the next level.
  const steps = () => Math.max(0, Math.floor(Math.log2(zoom()) + 0.25));

  function drawDocuments() {
    const level = data.levels[state.level], lit = rows.map((row) => found(row) && inChosen(row));
    const size = state.size + (state.words.length ? 2 : 0);
    documents.data = {
      x: data.x, y: data.y, text: data.texts, about,
      group: level.codes.map((code) => level.names[code]),
      colour: level.codes.map(colour),
      alpha: lit.map((on) => (on ? 0.75 : 0.06)),
      size: lit.map((on) => (on ? size : state.size)),
    };
  }

  // The larger groups are named first, and a name that would cover another waits for more zoom.
  function drawNames() {
    const level = data.levels[state.level], { clientWidth, clientHeight } = element("map");
    const shown = { x: [], y: [], name: [] }, boxes = [];
    for (const code of level.sizes.map((_, code) => code).sort((a, b) => level.sizes[b] - level.sizes[a])) {
      if (!level.anchors[code]) continue;
      const [x, y] = level.anchors[code], letters = [...level.names[code]];
      const name = letters.length > NAME_LENGTH ? `${letters.slice(0, NAME_LENGTH - 1).join("")}…` : letters.join("");
      const across = (x - xs.start) / (xs.end - xs.start), up = (y - ys.start) / (ys.end - ys.start);
      const half = [...name].reduce((sum, letter) => sum + (letter > "\u2e80" ? 6.2 : 3.6), 3);
      if (Math.min(across, up) < 0 || Math.max(across, up) > 1) continue;
      const left = across * clientWidth, bottom = up * clientHeight;
      const shift = [0, 12, -12, 22, -22].find((shift) =>
        !boxes.some((box) => Math.abs(box.left - left) < box.half + half && Math.abs(box.bottom - bottom - shift) < 20));
      if (shift === undefined) continue;
      boxes.push({ left, bottom: bottom + shift, half });
      shown.x.push(x); shown.y.push(y + (shift / clientHeight) * (ys.end - ys.start)); shown.name.push(name);
    }
    names.data = shown;
  }

  function drawList() {
    const list = element("groups"), level = data.levels[state.level], matches = rows.filter(found);
    const inView = new Set(rows.filter((row) =>
      data.x[row] >= xs.start && data.x[row] <= xs.end && data.y[row] >= ys.start && data.y[row] <= ys.end,
    ).map((row) => level.codes[row]));
    let counts = level.sizes;
    if (state.words.length) {
      counts = counts.map(() => 0);
      for (const row of matches) counts[level.codes[row]] += 1;
    }
    const codes = counts.map((_, code) => code)
      .filter((code) => counts[code] && (state.words.length || inView.has(code)))
      .sort((a, b) => counts[b] - counts[a]);
    element("matches").textContent = state.words.length ? `${number(matches.length)} of ${number(rows.length)} match` : "";
    list.replaceChildren();
    for (const code of codes.slice(0, LISTED)) {
      const button = add(list, "button", ""), share = (100 * counts[code]) / counts[codes[0]];
      button.style.background = `linear-gradient(to right, ${colour(code)}55 ${share}%, transparent ${share}%)`;
      add(button, "span", level.names[code]);
      add(button, "span", number(counts[code]), "number");
      button.onclick = () => choose(state.level, code);
    }
  }

  function drawTexts() {
    const panel = element("texts"), { chosen } = state;
    panel.replaceChildren();
    if (chosen) {
      const level = data.levels[chosen.level], size = level.sizes[chosen.code];
      add(panel, "h3", `${level.names[chosen.code]}: ${number(size)} (${((100 * size) / data.total).toFixed(1)}%)`);
      add(panel, "p", level.words[chosen.code], "note");
    }
    if (!chosen && !state.words.length) return;
    const lit = rows.filter((row) => found(row) && inChosen(row)).sort((a, b) => data.certainty[b] - data.certainty[a]);
    for (const row of [...new Map(lit.map((row) => [data.texts[row] || row, row])).values()].slice(0, QUOTED)) {
      add(add(panel, "p", `${data.texts[row]} `), "small", about[row], "note");
    }
  }

  function follow() {
    const level = Math.max(0, Math.min(data.levels.length - 1, state.base + steps()));
    const size = Math.round(Math.min(9, (rows.length > 5000 ? 3 : rows.length > 500 ? 5 : 8) * Math.sqrt(Math.max(1, zoom()))));
    if (level !== state.level || size !== state.size) {
      Object.assign(state, { level, size });
      drawDocuments();
    }
    element("level").value = level;
    drawNames();
    drawList();
  }

  function show(x, y, span) {
    const { clientWidth: width, clientHeight: height } = element("map"), scale = span / 2 / Math.min(width, height);
    xs.setv({ start: x - scale * width, end: x + scale * width });
    ys.setv({ start: y - scale * height, end: y + scale * height });
    follow();
  }

  function choose(level, code) {
    state.chosen = { level, code };
    const own = rows.filter(inChosen);
    const [[left, right], [low, high]] = [data.x, data.y].map((values) => {
      const sorted = own.map((row) => values[row]).sort((a, b) => a - b);
      return [0.03, 0.97].map((share) => sorted[Math.floor(share * sorted.length)] ?? 0.5);
    });
    show((left + right) / 2, (low + high) / 2, Math.max(0.08, 1.5 * Math.max(right - left, high - low)));
    drawDocuments();
    drawTexts();
  }

  const soon = (work) => {
    let timer;
    return () => { clearTimeout(timer); timer = setTimeout(work, 80); };
  };
  const moved = soon(follow);
  for (const range of [xs, ys]) range.change.connect(moved);
  element("search").oninput = soon(() => {
    state.words = element("search").value.toLowerCase().split(/\s+/).filter(Boolean);
    drawDocuments(); drawList(); drawTexts();
  });
  element("level").onchange = () => {
    state.base = element("level").value - steps();
    follow();
  };
  element("whole").onclick = () => {
    Object.assign(state, { chosen: null, base: data.main, size: 0 });
    show(0.5, 0.5, 1.08);
    drawTexts();
  };
  data.levels.forEach((level, place) => element("level").add(new Option(`${number(level.names.length)} groups`, place)));
  element("level").hidden = data.levels.length === 1;
  show(0.5, 0.5, 1.08);
  requestAnimationFrame(() => requestAnimationFrame(() => { element("explorer").dataset.ready = "true"; }));
})();
