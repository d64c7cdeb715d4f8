// The three plots. Each function draws one canvas afresh from the data that it is given.
export const GAZE_S = 6;
export const BELIEF_S = 60;
const DEFAULT_SCREEN_DEG = [40, 30];
const LEFT = 58; // room for the axis labels
const BOTTOM = 20;

const scale = (from0, from1, to0, to1) => (value) => to0 + ((value - from0) / (from1 - from0)) * (to1 - to0);

class Pen {
  constructor(canvas) {
    const ratio = window.devicePixelRatio;
    const style = getComputedStyle(canvas);
    for (const name of ["ink", "soft", "line", "well", "panel"]) this[name] = style.getPropertyValue(`--${name}`);
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    const [width, height] = [Math.round(this.width * ratio), Math.round(this.height * ratio)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.context = canvas.getContext("2d");
    this.context.reset();
    this.context.scale(ratio, ratio);
    Object.assign(this.context, { font: `12px ${style.fontFamily}`, textBaseline: "middle", lineJoin: "round", lineCap: "round" });
  }

  // A null among the points lifts the pen.
  path(points, color, lineWidth = 1, globalAlpha = 1) {
    const context = Object.assign(this.context, { strokeStyle: color, lineWidth, globalAlpha });
    context.beginPath();
    points.forEach((point, i) => point && (points[i - 1] ? context.lineTo(...point) : context.moveTo(...point)));
    context.stroke();
  }

  box(left, top, right, bottom, color, globalAlpha = 1) {
    Object.assign(this.context, { fillStyle: color, globalAlpha }).fillRect(left, top, right - left, bottom - top);
  }

  disc(x, y, radius, color, globalAlpha = 1) {
    const context = Object.assign(this.context, { fillStyle: color, strokeStyle: this.panel, lineWidth: 1.5, globalAlpha });
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    context.fill();
    context.stroke();
  }

  text(words, x, y, textAlign, color = this.soft) {
    Object.assign(this.context, { fillStyle: color, textAlign, globalAlpha: 1 }).fillText(words, x, y);
  }

  clipped(left, top, right, bottom, draw) {
    this.context.save();
    this.context.beginPath();
    this.context.rect(left, top, right - left, bottom - top);
    this.context.clip();
    draw();
    this.context.restore();
  }

  // Draws an axis of the `span_s` before `end`, and returns its scale.
  timeAxis(end, span_s) {
    const x = scale(end - span_s, end, LEFT, this.width);
    const step = span_s / (this.width > 450 ? 6 : 3);
    for (let ago = 0; ago <= span_s; ago += step) {
      this.text(ago ? `−${ago} s` : "now", x(end - ago), this.height - 7, ago ? "center" : "right");
    }
    return x;
  }

  gridline(y, label) {
    this.path([[LEFT, Math.round(y) + 0.5], [this.width, Math.round(y) + 0.5]], this.line);
    this.text(label, LEFT - 6, y, "right");
  }
}

// Points for `Pen.path`, with a break wherever `joined` says that two neighbours don't belong together.
const broken = (items, point, joined) => items.flatMap((item, i) => (i && !joined(items[i - 1], item) ? [null, point(item)] : [point(item)]));

const gazePath = (samples, point) => broken(samples, (s) => (s.x === null ? null : point(s)), (a, b) => a.segment === b.segment);

// The screen in degrees. Gaze that has none, as from a headset, gets a view that holds it.
function extent({ screen, samples }) {
  const reach = (axis) => 20 * Math.ceil(Math.max(...samples.map((sample) => Math.abs(sample[axis]))) / 10);
  return screen ?? DEFAULT_SCREEN_DEG.map((least, i) => Math.max(least, reach("xy"[i])));
}

export function drawScanpath(canvas, gaze) {
  const pen = new Pen(canvas);
  const [wide, high] = extent(gaze);
  const zoom = Math.min((pen.width - 2) / wide, (pen.height - 2) / high);
  const place = (x, y) => [pen.width / 2 + x * zoom, pen.height / 2 + y * zoom];
  const [left, top, right, bottom] = [...place(-wide / 2, -high / 2), ...place(wide / 2, high / 2)];
  pen.box(left - 1, top - 1, right + 1, bottom + 1, pen.line);
  pen.box(left, top, right, bottom, pen.well);
  pen.text(`${wide.toFixed(0)}° × ${high.toFixed(0)}°`, right - 6, bottom - 11, "right");

  const newest = gaze.samples.at(-1);
  if (!newest) return;
  const fixations = gaze.events.filter((e) => e.segment === newest.segment && e.kind === "fixation" && e.x_deg !== null);
  const stops = fixations.map((event) => place(event.x_deg, event.y_deg));
  pen.path([...stops, newest.x === null ? null : place(newest.x, newest.y)], gaze.colors.saccade, 1.5, 0.75);
  for (const event of fixations) {
    const radius = Math.min(26, 19 * Math.sqrt(event.offset - event.onset));
    const freshness = Math.max(0, 1 - (newest.time - event.offset) / GAZE_S);
    pen.disc(...place(event.x_deg, event.y_deg), radius, gaze.colors.fixation, 0.25 + 0.65 * freshness);
  }
  if (newest.x !== null) pen.disc(...place(newest.x, newest.y), 6, pen.ink);
}

export function drawTraces(canvas, gaze) {
  const pen = new Pen(canvas);
  const x = pen.timeAxis(gaze.samples.at(-1)?.time ?? 0, GAZE_S);
  const [top, bottom, gap] = [16, pen.height - BOTTOM, 10];
  const lane = (bottom - top - gap) / 2;
  pen.text("events", LEFT - 6, 6, "right");
  pen.clipped(LEFT, 0, pen.width, bottom, () => {
    for (const { kind, onset, offset } of gaze.events) {
      const color = gaze.colors[kind === "pso" ? "saccade" : kind];
      pen.box(x(onset), 1, x(offset), 11, color);
      if (kind !== "fixation") pen.box(x(onset), top, x(offset), bottom, color, 0.16);
    }
  });
  extent(gaze).forEach((size, i) => {
    const axis = "xy"[i];
    const start = top + i * (lane + gap);
    const down = axis === "y" ? 1 : -1; // y runs as on the screen
    const y = scale((-down * size) / 2, (down * size) / 2, start, start + lane);
    const step = size > 22 ? 10 * Math.max(1, Math.round(size / 30)) : 5;
    for (const tick of [-step, 0, step]) pen.gridline(y(tick), `${tick}°`.replace("-", "−"));
    pen.text(axis, 2, y(0), "left", pen.ink);
    pen.clipped(LEFT, start, pen.width, start + lane, () => pen.path(gazePath(gaze.samples, (s) => [x(s.time), y(s[axis])]), pen.ink, 1.5));
  });
}

export function drawBelief(canvas, { predictions, colors, now, hop_s }) {
  const pen = new Pen(canvas);
  const x = pen.timeAxis(now, BELIEF_S);
  const y = scale(0, 1, pen.height - BOTTOM - 2, 50);
  const joined = (a, b) => a.segment === b.segment && b.time - a.time < 1 + hop_s;
  for (const share of [0, 0.5, 1]) pen.gridline(y(share), `${100 * share}%`);

  for (const [field, name, top] of [["label", "true", 0], ["task", "decoded", 20]]) {
    const runs = [];
    predictions.forEach((prediction, i) => {
      const last = runs.at(-1);
      const continues = last && joined(predictions[i - 1], prediction);
      if (continues) last.end = prediction.time;
      if (!continues || last.task !== prediction[field]) runs.push({ task: prediction[field], start: prediction.time, end: prediction.time });
    });
    pen.text(name, LEFT - 6, top + 9, "right");
    pen.box(LEFT, top, pen.width, top + 17, pen.well);
    for (const { task, start, end } of runs.filter((run) => run.task !== null)) {
      const [left, right] = [Math.max(LEFT, x(start)), Math.max(LEFT, x(end))];
      pen.box(left, top, right, top + 17, colors.get(task) ?? pen.soft, 0.45);
      if (pen.context.measureText(task).width + 8 < right - left) pen.text(task, (left + right) / 2, top + 9, "center", pen.ink);
    }
  }
  pen.clipped(LEFT, 0, pen.width, pen.height, () => {
    for (const [task, color] of colors) {
      const point = (p) => (p.probabilities && Object.hasOwn(p.belief, task) ? [x(p.time), y(p.belief[task])] : null);
      pen.path(broken(predictions, point, joined), color, 2.25);
    }
  });
}
