
// The frames of a run that draws.

const KINDS = [["vertices", "#e69f00"], ["pixels", "#56b4e9"]];

function bar(cell, share, colour) {
  add(add(cell, "div", "", "stack"), "div").style.cssText = `width: ${100 * share}%; background: ${colour}`;
}

function showFrame() {
  const number = Number($("frame").value);
  const frame = data.frames[number];
  const drawn = launches.slice(data.frames[number - 1]?.launches ?? 0, frame.launches).filter((launch) => launch.drawing);
  const cycles = sum(drawn.map((launch) => launch.cycles));
  $("picture").replaceChildren(Object.assign(new Image(), { src: `data:image/png;base64,${frame.png}`, alt: "The frame" }));

  const units = (drawn[0]?.drawing.units ?? []).map(([name], index) =>
    [name, sum(drawn.map((launch) => launch.drawing.units[index][1] * launch.cycles)) / cycles]);
  const [busiest, most] = units.reduce((best, unit) => (unit[1] > best[1] ? unit : best), ["", 0]);
  $("busiest").textContent = `${count(cycles)} cycles.` + (busiest && ` The busiest unit: ${busiest}, at ${percent(most)} of its peak.`);
  heading($("units"), ["<Unit", "Busy", ""]);
  for (const [name, share] of units) {
    const row = add($("units"), "tr");
    add(row, "td", name, "text");
    add(row, "td", percent(share));
    bar(add(row, "td"), share, name === busiest ? "#d55e00" : "#8d96a3");
  }

  heading($("shading"), ["<SM", ...KINDS.flatMap(([name]) => [`Cycles with ${name}`, ""])]);
  for (let sm = 0; sm < sms; sm++) {
    const row = add($("shading"), "tr");
    add(row, "td", sm, "text");
    KINDS.forEach(([, colour], kind) => {
      const held = sum(drawn.map((launch) => launch.drawing.sm_cycles[sm][kind]));
      add(row, "td", count(held));
      bar(add(row, "td"), held / cycles, colour);
    });
  }
}

if (data.frames.length) {
  $("frames").hidden = false;
  data.frames.forEach((frame, index) => { add($("frame"), "option", frame.number).value = index; });
  $("frame").onchange = showFrame;
  showFrame();
}
