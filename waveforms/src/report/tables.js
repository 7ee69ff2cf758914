"use strict";
// The report's tables. Names and source lines are users' text: they go in only through textContent.

const data = JSON.parse(document.getElementById("data").textContent);
const { analysis, config, kernels, launches } = data;
const sms = config.tpcs * config.sms_per_tpc;
const cores = config.cores_per_sm;
const slotCycles = data.timeline.slot_cycles;

// Launches that ran at once, each as a list of its launches. Most groups have one.
const groupsOfLaunches = [];
for (const launch of launches) {
  if (!launch.joins) groupsOfLaunches.push([]);
  (launch.group = groupsOfLaunches.at(-1)).push(launch);
}
const groupCycles = (group) => Math.max(...group.map((launch) => launch.cycles));

// In the order of `State`.
const COLOURS = ["#ffffff", "#b5dfc0", "#cc79a7", "#e69f00", "#56b4e9", "#d9dde3", "#d55e00", "#6a5acd", "#8d96a3", "#007a3d"];
const STATES = data.states.map((names, state) => ({ ...names, colour: COLOURS[state] }));
const [EMPTY, ISSUE] = [0, 9];

const $ = (id) => document.getElementById(id);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const count = (number) => number.toLocaleString("en-US");
const percent = (share) => `${(100 * share || 0).toFixed(1)}%`;

function add(parent, tag, text = "", className = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  child.className = className;
  return child;
}

function heading(table, titles) {
  table.replaceChildren();
  const row = add(table, "tr");
  for (const title of titles) add(row, "th", title.replace(/^</, ""), title[0] === "<" ? "text" : "");
}

/** A bar of counts by state, of which `whole` fills the cell. */
function stack(cell, counts, whole) {
  const bar = add(cell, "div", "", "stack");
  counts.forEach((number, state) => {
    if (!number || state === EMPTY) return;
    const part = add(bar, "div");
    part.style.cssText = `width: ${(100 * number) / whole}%; background: ${STATES[state].colour}`;
    part.title = `${STATES[state].name}: ${count(slotCycles * number)} cycles. In Nsight Compute: ${STATES[state].nsight}`;
  });
}

/** A cell with a figure, and under it any change from the baseline. */
function figure(row, { text, change }) {
  const cell = add(row, "td", text);
  if (!change) return;
  add(cell, "div", change.text, `change ${{ true: "better", false: "worse" }[change.is_better] ?? ""}`);
  cell.title = `In the baseline: ${change.was}`;
}

function showKernels() {
  heading($("kernels"), ["<Kernel", ...analysis.kernels.titles, "<In Nsight Compute"]);
  for (const { name, cells, stall, verdict } of analysis.kernels.rows) {
    const row = add($("kernels"), "tr");
    add(row, "td", name, "code name").title = verdict ?? "";
    for (const cell of cells) figure(row, cell);
    add(row, "td", STATES[stall]?.nsight, "text nsight");
  }
  for (const note of analysis.notes) add($("notes"), "p", note, "note");
}

function showLaunches() {
  heading($("launches"), ["#", "<Kernel", "Blocks × threads", ...analysis.launches.titles, "<Issue slots", "<Main cause of lost cycles"]);
  const product = (sizes) => sizes.reduce((a, b) => a * b);
  launches.forEach((launch, index) => {
    const [row, number] = [add($("launches"), "tr"), analysis.first_launch + index];
    const [{ group }, { name, cells, slots, verdict }] = [launch, analysis.launches.rows[index]];
    const first = number - group.indexOf(launch);
    add(row, "td", group.length > 1 ? `${number} (${first} to ${first + group.length - 1} at once)` : number);
    add(row, "td", name, "code name");
    add(row, "td", launch.drawing ? "" : `${count(product(launch.grid))} × ${product(launch.block)}`);
    for (const cell of cells) figure(row, cell);
    stack(add(row, "td"), slots, sum(slots));
    add(row, "td", verdict, "text verdict");
    row.onclick = () => {
      zoomTo(launch.start, launch.start + launch.cycles);
      $("kernel").value = launch.kernel;
      showListing();
    };
  });
}

/** A table of the launches that used a kind of unit. It stays hidden if none did. */
function showUnit(id, used, titles, cells) {
  heading($(id).querySelector("table"), ["#", "<Kernel", ...titles]);
  launches.forEach((launch, index) => {
    if (!used(launch)) return;
    $(id).hidden = false;
    const row = add($(id).querySelector("table"), "tr");
    add(row, "td", analysis.first_launch + index);
    add(row, "td", kernels[launch.kernel].name, "code name");
    for (const text of cells(launch)) add(row, "td", text);
  });
}

function showTensorCores() {
  showUnit("tensors", (launch) => launch.tensors.instructions, ["Instructions", "Share of all instructions", "Peak tensor"],
    (launch) => [count(launch.tensors.instructions), percent(launch.tensors.instructions / launch.warp_instructions),
      percent(launch.tensors.clocks / Math.max(1, launch.cycles * sms * cores))]);
}

function showRtCores() {
  const titles = ["Rays", "Nodes a ray", "Triangles a ray", "An SM's cycles a ray", "Peak tests"];
  showUnit("rays", (launch) => launch.rays.rays, titles, ({ cycles, rays: { rays, nodes, triangles } }) => [
    count(rays),
    ...[nodes, triangles, cycles * sms].map((total) => (total / rays).toFixed(1)),
    percent((nodes + triangles) / Math.max(1, cycles * sms)),
  ]);
}

/** A listing longer than this shows its source lines only. */
const LONGEST_LISTING = 4000;

function total(costs) {
  const field = (name) => sum(costs.map((cost) => cost[name]));
  const stalls = STATES.map((_, state) => sum(costs.map((cost) => cost.stalls[state])));
  const names = ["executions", "threads", "divergent", "replays", "transactions", "excess"];
  return { stalls, ...Object.fromEntries(names.map((name) => [name, field(name)])) };
}

function showListing() {
  const kernel = kernels[$("kernel").value];
  const table = $("listing");
  heading(table, ["<Place", "<Source and instructions", "Executions", "Threads each", "Stall cycles",
    "<Stalled on", "Divergent", "Bank conflicts", "Transactions", "Excess"]);
  if (!kernel) return;
  const byLine = $("by-line").checked || kernel.code.length > LONGEST_LISTING;
  let groups = [];
  const named = new Map();
  kernel.places.forEach((found, pc) => {
    const [place, text] = found ?? ["", ""];
    let group = byLine ? named.get(place) : groups.at(-1);
    if (group?.place !== place) groups.push((group = { place, text, pcs: [] }));
    named.set(place, group);
    group.pcs.push(pc);
  });
  for (const group of groups) group.cost = total(group.pcs.map((pc) => kernel.costs[pc]));
  if (byLine) groups = groups.sort((a, b) => sum(b.cost.stalls) - sum(a.cost.stalls)).slice(0, LONGEST_LISTING);
  const most = groups.reduce((most, group) => Math.max(most, sum(group.cost.stalls)), 1);
  const show = (className, place, text, cost) => {
    const row = add(table, "tr", "", className);
    add(row, "td", place, "text");
    add(row, "td", text, "code");
    add(row, "td", count(cost.executions));
    add(row, "td", cost.executions ? (cost.threads / cost.executions).toFixed(1) : "");
    add(row, "td", count(slotCycles * sum(cost.stalls)));
    stack(add(row, "td"), cost.stalls, most);
    for (const number of [cost.divergent, cost.replays, cost.transactions, cost.excess]) add(row, "td", number ? count(number) : "");
  };
  for (const { place, text, pcs, cost } of groups) {
    show("source", place, text, cost);
    if (!byLine) for (const pc of pcs) show("instruction", pc, kernel.code[pc], kernel.costs[pc]);
  }
}

function showSchedulers() {
  const slots = sum(groupsOfLaunches.map(groupCycles)) / slotCycles;
  heading($("schedulers"), ["<SM", ...Array.from({ length: cores }, (_, core) => [`Scheduler ${core}`, "Slots used"]).flat()]);
  for (let sm = 0; sm < sms; sm++) {
    const row = add($("schedulers"), "tr");
    add(row, "td", sm, "text");
    for (const issues of data.issues.slice(sm * cores, (sm + 1) * cores)) {
      for (const text of [count(issues), percent(issues / slots)]) add(row, "td", text);
    }
  }
}

function showCaches() {
  heading($("caches"), ["<Cache", "Hits", "Misses", "Hit rate"]);
  launches[0]?.caches.forEach(({ name }, index) => {
    const [hits, misses] = ["hits", "misses"].map((key) => sum(launches.map((launch) => launch.caches[index]?.[key] ?? 0)));
    if (!hits && !misses) return;
    const row = add($("caches"), "tr");
    add(row, "td", name, "text");
    for (const text of [count(hits), count(misses), percent(hits / (hits + misses))]) add(row, "td", text);
  });
}

function showCrossbar() {
  const table = $("crossbar");
  const partitions = data.partition_waits.map((_, partition) => partition);
  heading(table, ["", ...partitions.map((partition) => `Partition ${partition}`)]);
  const heat = (title, cells, format) => {
    const row = add(table, "tr");
    add(row, "th", title);
    for (const [value, most, hint] of cells) {
      const cell = add(row, "td", format(value));
      cell.style.background = `hsl(28 95% ${97 - 42 * (value / most || 0)}%)`;
      cell.title = hint;
    }
  };
  const kilobytes = (sectors) => (sectors / 32).toFixed(1);
  const cells = (links, most) => links.map(({ read, written }) =>
    [read + written, most, `${kilobytes(read)} KB read, ${kilobytes(written)} KB written`]);
  const busiest = (links) => Math.max(...links.map((link) => link.read + link.written));
  data.links.forEach((links, tpc) => heat(tpc < config.tpcs ? `TPC ${tpc}` : "Graphics front", cells(links, busiest(data.links.flat())), kilobytes));
  const totals = partitions.map((partition) => ({
    read: sum(data.links.map((links) => links[partition].read)),
    written: sum(data.links.map((links) => links[partition].written)),
  }));
  heat("All", cells(totals, busiest(totals)), kilobytes);
  const longest = Math.max(...data.partition_waits);
  heat("Core cycles full", data.partition_waits.map((cycles) => [cycles, longest, "A request waited for room"]), count);
}

$("gpu").textContent = `${sms} SMs at ${config.shader_mhz} MHz with ${config.warps} warps each, ` +
  `${config.scheduler} scheduling, ${config.partitions} partitions at ${config.mem_mhz} MHz. Cycles are the shader clock's.`;
$("full-ipc").textContent = ((config.sub_cores ? 2 : 1) * config.lanes * cores) / 32;
$("full-lanes").textContent = config.sub_cores ? "FP32 and INT32 lanes" : "SPs";
kernels.forEach((kernel, index) => { add($("kernel"), "option", kernel.name).value = index; });
$("kernel").onchange = $("by-line").onchange = showListing;
showKernels();
showLaunches();
showTensorCores();
showRtCores();
showListing();
showSchedulers();
showCaches();
showCrossbar();

