
// The roofline. Both axes are logarithmic.

const ROOF_COLOURS = ["#0072b2", "#009e73", "#d55e00", "#cc79a7", "#6a5acd", "#8a6d00"];

function shape(parent, tag, attributes, text = "") {
  const child = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  child.textContent = text;
  return child;
}

/** An axis of whole decades that holds these values, from one coordinate to another. */
function axis(values, from, to) {
  const powers = values.map(Math.log10);
  const [low, high] = [Math.floor(Math.min(...powers) - 0.1), Math.ceil(Math.max(...powers) + 0.1)];
  const ticks = Array.from({ length: high - low + 1 }, (_, step) => Number(`1e${low + step}`));
  return { ticks, at: (value) => from + ((to - from) * (Math.log10(value) - low)) / (high - low) };
}

function drawRoofline({ bandwidth, roofs, points }) {
  const [left, right, top, bottom] = [70, 470, 10, 356];
  const chart = shape($("chart"), "svg", { viewBox: "0 0 650 400", role: "img", "aria-label": "The roofline" });
  const positions = points.flatMap(({ at, was }) => (was ? [at, was] : [at]));
  const peaks = roofs.map(([, peak]) => peak);
  const ridges = peaks.map((peak) => peak / bandwidth);
  // Each ridge has some slope before it, and some roof behind it.
  const x = axis([...positions.flatMap((it) => it.intensity ?? []), ...ridges.flatMap((it) => [it / 4, it * 2])], left, right);
  const y = axis([...positions.map((it) => it.gflops), ...peaks, Math.min(...peaks) / 4], bottom, top);
  const line = (x1, y1, x2, y2, more) => shape(chart, "line", { x1, y1, x2, y2, ...more });
  const label = (x, y, anchor, text, more) => shape(chart, "text", { x, y, "text-anchor": anchor, ...more }, text);
  const rate = (value) => count(Number(value.toFixed(value < 1000 ? 1 : 0)));
  const short = (tick) => (tick < 1e-3 || tick > 1e5 ? tick.toExponential() : count(tick));

  for (const tick of x.ticks) {
    line(x.at(tick), top, x.at(tick), bottom, { class: "grid" });
    label(x.at(tick), bottom + 18, "middle", short(tick));
  }
  for (const tick of y.ticks) {
    line(left, y.at(tick), right, y.at(tick), { class: "grid" });
    label(left - 5, y.at(tick) + 3, "end", short(tick));
  }
  label((left + right) / 2, bottom + 38, "middle", "Operations for each byte to or from DRAM");
  label(-(top + bottom) / 2, 12, "middle", "GFLOPS", { transform: "rotate(-90)" });

  const [first, last] = [Math.max(x.ticks[0], y.ticks[0] / bandwidth), Math.max(...ridges)];
  const slope = [first, last].flatMap((intensity) => [x.at(intensity), y.at(intensity * bandwidth)]);
  line(...slope, { class: "roof", stroke: "#1c2330" });
  const angle = (Math.atan2(slope[3] - slope[1], slope[2] - slope[0]) * 180) / Math.PI;
  label(28, -7, "start", `DRAM, ${rate(bandwidth)} GB/s`,
    { transform: `translate(${slope[0]} ${slope[1]}) rotate(${angle})` });
  let above = -Infinity;
  for (const index of [...peaks.keys()].sort((a, b) => peaks[b] - peaks[a])) {
    const [level, colour] = [y.at(peaks[index]), ROOF_COLOURS[index]];
    line(x.at(ridges[index]), level, right, level, { class: "roof", stroke: colour });
    // A name moves down if the one above leaves it no room.
    above = Math.max(level + 4, above + 15);
    label(right + 11, above, "start", `${roofs[index][0]}: ${rate(peaks[index])}`, { style: `fill: ${colour}` });
  }

  const place = ({ intensity, gflops }) => [intensity ? x.at(intensity) : right, y.at(gflops)];
  // The costliest kernels come last, so that they lie on top.
  for (const [index, { name, roof, at, was }] of [...points.entries()].reverse()) {
    const [[cx, cy], colour] = [place(at), ROOF_COLOURS[roof]];
    if (was) {
      const [oldX, oldY] = place(was);
      line(oldX, oldY, cx, cy, { stroke: colour, "stroke-dasharray": "3 3" });
      shape(shape(chart, "circle", { class: "was", cx: oldX, cy: oldY, r: 5, fill: "white", stroke: colour }), "title", {}, `${name}, in the baseline`);
    }
    shape(shape(chart, "circle", { class: "point", cx, cy, r: 9, fill: colour, stroke: "white" }), "title", {}, name);
    label(cx, cy + 4, "middle", index + 1, { class: "number" });
  }
}

function showRoofline(roofline) {
  for (const note of roofline.notes) add($("roofline-notes"), "p", note, "note");
  $("roofline").hidden = !roofline.points.length;
  if ($("roofline").hidden) return;
  drawRoofline(roofline);
  heading($("points"), ["", "<Kernel", "<Precision", ...roofline.titles]);
  roofline.points.forEach(({ name, roof, cells }, index) => {
    const row = add($("points"), "tr");
    add(add(row, "td"), "span", index + 1, "badge").style.background = ROOF_COLOURS[roof];
    add(row, "td", name, "code name");
    add(row, "td", roofline.roofs[roof][0], "text");
    for (const cell of cells) figure(row, cell);
  });
}

showRoofline(analysis.roofline);
