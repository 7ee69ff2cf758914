// The timeline. Drawing takes one look-up for each pixel, so its cost does not grow with the run.

const timeline = data.timeline;
const canvas = $("timeline");
const [MARGIN, AXIS, FEWEST_CYCLES] = [52, 34, 32];
const firstCycle = launches[0]?.start ?? 0;
const lastCycle = Math.max(timeline.end, firstCycle + FEWEST_CYCLES);
const [exactFrom, exactTo] = timeline.detail ?? [0, 0];
let view = [firstCycle, lastCycle];
let shown = { first: 0, rows: 0, height: 1 };

function varints(text) {
  const bytes = atob(text);
  let at = 0;
  const next = () => {
    let [value, scale, byte] = [0, 1, 128];
    for (; byte >= 128; scale *= 128) value += ((byte = bytes.charCodeAt(at++)) & 127) * scale;
    return value;
  };
  return { next, more: () => at < bytes.length };
}

/** A row's entries, each a state with a number, and where `issues` says so an instruction. */
function decode(text, issues) {
  const input = varints(text);
  const found = { numbers: [], states: [], pcs: [], masks: [] };
  while (input.more()) {
    const head = input.next();
    const [number, state] = [Math.floor(head / 16), head % 16];
    const issued = issues(number, state);
    found.numbers.push(number);
    found.states.push(state);
    found.pcs.push(issued ? input.next() : -1);
    found.masks.push(issued ? ~input.next() : 0);
  }
  return found;
}

const decoded = [[], []];
const overview = (row) => (decoded[0][row] ??= decode(timeline.rows[row][0], (issues) => issues > 0));

function events(row) {
  if (!decoded[1][row]) {
    const found = (decoded[1][row] = decode(timeline.rows[row][1], (_, state) => state === ISSUE));
    for (let i = 1; i < found.numbers.length; i++) found.numbers[i] += found.numbers[i - 1];
  }
  return decoded[1][row];
}

/** The index of the last of the rising numbers that is at most `limit`, or -1. */
function lastAtMost(numbers, limit) {
  let [low, high] = [0, numbers.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (numbers[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

const cyclesPerPixel = () => (view[1] - view[0]) / (canvas.width - MARGIN);
const cycleAt = (x) => view[0] + (x - MARGIN) * cyclesPerPixel();
const isExact = (cycle, step) => cycle >= exactFrom && cycle < exactTo && step < timeline.column_cycles / 4 + 1;

function stateAt(row, cycle, step) {
  if (!isExact(cycle, step)) return overview(row).states[Math.floor(cycle / timeline.column_cycles)] ?? EMPTY;
  const { numbers, states } = events(row);
  return states[lastAtMost(numbers, cycle)] ?? EMPTY;
}

const pixels = STATES.map(({ colour }) => {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return new Uint32Array(Uint8Array.of(red, green, blue, 255).buffer)[0];
});

function draw() {
  const sm = Number($("sm").value);
  const rows = sm < 0 ? sms * config.warps : config.warps;
  const height = Math.max(1, Math.min(18, Math.floor(800 / rows)));
  shown = { first: Math.max(sm, 0) * config.warps, rows, height };
  canvas.width = Math.max(canvas.clientWidth, 2 * MARGIN);
  canvas.height = AXIS + rows * height;
  const context = canvas.getContext("2d");
  const [width, step] = [canvas.width - MARGIN, cyclesPerPixel()];

  const image = context.createImageData(width, rows * height);
  const area = new Uint32Array(image.data.buffer);
  for (let row = 0; row < rows; row++) {
    const start = row * height * width;
    for (let x = 0; x < width; x++) area[start + x] = pixels[stateAt(shown.first + row, view[0] + x * step, step)];
    for (let y = 1; y < height - (height > 4); y++) area.copyWithin(start + y * width, start, start + width);
  }
  context.putImageData(image, MARGIN, AXIS);

  context.font = "11px system-ui, sans-serif";
  context.fillStyle = "#5b6575";
  const group = sm < 0 ? config.warps : 1;
  for (let row = 0; row < rows; row += group) {
    context.fillText(sm < 0 ? `SM ${row / group}` : `warp ${row}`, 0, AXIS + row * height + 11);
    if (sm < 0) context.fillRect(0, AXIS + row * height, canvas.width, 0.5);
  }
  const xOf = (cycle) => MARGIN + (cycle - view[0]) / step;
  const power = 10 ** Math.floor(Math.log10(110 * step));
  const spacing = Math.max(1, [1, 2, 5, 10].find((factor) => factor * power >= 110 * step) * power);
  for (let cycle = Math.ceil(view[0] / spacing) * spacing; cycle < view[1]; cycle += spacing) {
    context.fillRect(xOf(cycle), 0, 1, 14);
    context.fillText(count(cycle), xOf(cycle) + 3, 11);
  }
  for (const together of groupsOfLaunches) {
    const { start } = together[0];
    const [left, right] = [Math.max(MARGIN, xOf(start)), Math.min(canvas.width, xOf(start + groupCycles(together)))];
    if (right <= left) continue;
    context.fillStyle = "#dfe6f1";
    context.fillRect(left, 16, right - left, 15);
    context.fillStyle = "#1c2330";
    const names = together.map((launch) => kernels[launch.kernel].name).join(" + ");
    if (right - left > 60) context.fillText(names, left + 4, 27, right - left - 8);
  }
  $("range").textContent = `cycles ${count(Math.floor(view[0]))} to ${count(Math.ceil(view[1]))}`;
}

function zoomTo(from, to) {
  const span = Math.min(Math.max(to - from, FEWEST_CYCLES), lastCycle - firstCycle);
  const start = Math.min(Math.max((from + to - span) / 2, firstCycle), lastCycle - span);
  view = [start, start + span];
  draw();
}

function zoomAround(cycle, factor) {
  zoomTo(cycle - (cycle - view[0]) * factor, cycle + (view[1] - cycle) * factor);
}

/** The kernel that an SM had in a cycle. */
const kernelAt = (sm, cycle) => kernels[launches[data.tenancies[sm].findLast(([from]) => from <= cycle)?.[1]]?.kernel];

const named = (state) => `${STATES[state].name} (${STATES[state].nsight})`;

function describe(row, cycle) {
  const step = cyclesPerPixel();
  const state = stateAt(row, cycle, step);
  const [sm, warp] = [Math.floor(row / config.warps), row % config.warps];
  const lines = [`SM ${sm}, ${cores > 1 ? `scheduler ${warp % cores}, ` : ""}warp ${warp}, cycle ${count(cycle)}`];
  if (state === EMPTY) return lines.concat("no warp");
  let [found, index, role] = [overview(row), Math.floor(cycle / timeline.column_cycles), "the last was"];
  if (isExact(cycle, step)) {
    found = events(row);
    index = lastAtMost(found.numbers, cycle);
    lines.push(state === ISSUE ? "issues" : `waiting: ${named(state)}`);
    while (found.states[index] && found.states[index] !== ISSUE) index++;
    role = state === ISSUE ? "" : "to issue";
  } else {
    lines.push(`mostly: ${named(state)}`, `${found.numbers[index]} issues in ${count(timeline.column_cycles)} cycles`);
  }
  const [pc, kernel] = [found.pcs[index], kernelAt(sm, cycle)];
  if (!(pc >= 0) || !kernel) return lines;
  lines.push(`in ${kernel.name}`, `${role} pc ${pc}: ${kernel.code[pc] ?? ""}`.trim());
  lines.push(`mask 0x${(found.masks[index] >>> 0).toString(16).padStart(8, "0")}`);
  return kernel.places[pc] ? lines.concat(kernel.places[pc].join("  ")) : lines;
}

let grabbed = null;
canvas.onpointerdown = (event) => { grabbed = cycleAt(event.offsetX); };
window.onpointerup = () => { grabbed = null; };
canvas.onpointerleave = () => { $("tip").hidden = true; };
canvas.onpointermove = (event) => {
  if (grabbed !== null) {
    const shift = grabbed - cycleAt(event.offsetX);
    zoomTo(view[0] + shift, view[1] + shift);
  }
  const [row, tip] = [Math.floor((event.offsetY - AXIS) / shown.height), $("tip")];
  tip.hidden = row < 0 || row >= shown.rows || event.offsetX < MARGIN;
  if (tip.hidden) return;
  tip.textContent = describe(shown.first + row, Math.floor(cycleAt(event.offsetX))).join("\n");
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
};
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoomAround(cycleAt(event.offsetX), event.deltaY > 0 ? 1.5 : 1 / 1.5);
}, { passive: false });
$("zoom-in").onclick = () => zoomAround((view[0] + view[1]) / 2, 1 / 3);
$("zoom-out").onclick = () => zoomAround((view[0] + view[1]) / 2, 3);
$("zoom-all").onclick = () => zoomTo(firstCycle, lastCycle);
$("sm").onchange = window.onresize = draw;

for (let sm = 0; sm < sms; sm++) add($("sm"), "option", `SM ${sm}`).value = sm;
add($("sm"), "option", "all SMs").value = -1;
for (const { name, colour, nsight } of STATES.slice(1).reverse()) {
  const item = add($("legend"), "span");
  add(item, "span", "", "swatch").style.background = colour;
  item.append(`${name} `);
  add(item, "span", `(${nsight})`, "nsight");
}
$("detail").textContent = "In brackets are the nearest warp states of Nsight Compute. Scroll to zoom, drag to move, hover for the instruction. " +
  `Cycles ${count(exactFrom)} to ${count(exactTo)} are exact; elsewhere, and when zoomed out, each ` +
  `${count(timeline.column_cycles)} cycles show their commonest state.`;
draw();
