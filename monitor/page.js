// Keeps what each stream has said lately, and shows it. Text from the service only ever becomes textContent.
import { BELIEF_S, GAZE_S, drawBelief, drawScanpath, drawTraces } from "./plots.js";

const SILENT_S = 2; // a service sends its status several times a second
const FORGET_S = 30; // a stream that is silent for so long, while others are not, leaves the page
const BAD_LOSS = 0.25;
const BAD_LATENCY_MS = 100;
const STATES = {
  ok: ["", "Decided"],
  unsure: ["Unsure", "No task stands out"],
  warming_up: ["Warming up", "Collecting gaze"],
  poor_signal: ["Poor signal", "Too much gaze is lost"],
  no_signal: ["No signal", "No eye is tracked"],
  dead: ["No connection", "The service is silent"],
};

const streams = new Map();
let settings = null;
let fedAt = -Infinity;

const clock = () => performance.now() / 1000;
const percent = (share) => `${Math.round(100 * share)}%`;

function element(tag, text = "", color = null) {
  const node = document.createElement(tag);
  node.textContent = text;
  if (color) node.style.setProperty("--task", color);
  return node;
}

// Leaves unchanged parts alone, so that text can be selected and is read aloud only once.
function fill(parent, children) {
  const same = children.length === parent.childNodes.length && children.every((child, i) => child.isEqualNode(parent.childNodes[i]));
  if (!same) parent.replaceChildren(...children);
}

function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function dropBefore(items, time) {
  const first = items.findIndex((item) => item.time >= time);
  items.splice(0, first < 0 ? items.length : first);
}

function describeCard(card, id) {
  if (!card) return [["Kind", "None: gaze is not decoded"]];
  const sum = (counts) => Object.values(counts).reduce((total, count) => total + count, 0);
  const trials = sum(card.data.trials);
  const seen_s = card.person && sum(card.person.labelled_s) + card.person.unlabelled_s;
  const people = card.data.participants === 1 ? "1 person" : `${card.data.participants} people`;
  const scores = Object.entries(card.scores ?? {})
    .filter(([, value]) => typeof value !== "object")
    .map(([key, value]) => [
      key[0].toUpperCase() + key.slice(1).replaceAll("_", " "),
      /accuracy|chance/.test(key) && typeof value === "number" ? percent(value) : value,
    ]);
  return [
    ["Kind", `${card.kind}, ${card.spec.window_s} s window`],
    ["Id", id],
    ["Trained on", `${people}, ${trials} trials, ${Math.round(card.data.rate_hz)} Hz`],
    ...(scores.length ? scores : [["Accuracy", "Not in the card"]]),
    ["Calibrated", card.person ? `To this person, on ${Math.round(seen_s)} s of gaze` : "No"],
  ];
}

class Stream {
  status = null;
  latest = null; // the newest status or prediction
  predictions = [];
  samples = [];
  events = [];
  shift = 0; // from the service's clock to that of the samples and events
  heardAt = -Infinity;

  constructor(name) {
    this.node = document.querySelector("#stream").content.firstElementChild.cloneNode(true);
    this.part(".name").textContent = name;
    document.querySelector("main").append(this.node);
  }

  part(selector) {
    return this.node.querySelector(selector);
  }

  take(topic, message, time) {
    this.heardAt = time;
    if (topic === "gaze") return this.takeGaze(message);
    this.latest = message;
    if (topic === "status") this.status = message;
    else this.predictions.push({ ...message, time });
    dropBefore(this.predictions, time - BELIEF_S);
  }

  takeGaze({ times, x_deg, y_deg, events, segment }) {
    // Gaze never runs back over what is drawn, though a fast replay or another machine's clock would have it so.
    const overlap = this.samples.at(-1)?.time - (times[0] + this.shift);
    if (overlap > 0) this.shift += overlap + ((times[1] ?? times[0]) - times[0]);
    times.forEach((time, i) => this.samples.push({ time: time + this.shift, x: x_deg[i], y: y_deg[i], segment }));
    for (const event of events) {
      const [onset, offset] = [event.onset + this.shift, event.offset + this.shift];
      this.events.push({ ...event, onset, offset, time: offset, segment });
    }
    const start = this.samples.at(-1)?.time - GAZE_S;
    dropBefore(this.samples, start);
    dropBefore(this.events, start);
  }

  show(now) {
    const dead = now - this.heardAt > SILENT_S;
    const state = dead ? "dead" : (this.latest?.state ?? "no_signal");
    const status = this.status ?? {};
    const belief = this.predictions.at(-1)?.belief ?? {};
    const tasks = status.card?.tasks ?? Object.keys(belief);
    const colors = new Map(tasks.map((task, i) => [task, settings.tasks[i % settings.tasks.length]]));
    const live = !dead && state !== "no_signal";

    this.node.dataset.state = state;
    this.showVerdict(state, dead ? {} : status, colors, now);
    this.showHealth(dead ? {} : status);
    fill(this.part(".bars"), tasks.map((task) => {
      const share = live && Object.hasOwn(belief, task) ? belief[task] : null;
      const row = element("li", "", colors.get(task));
      row.style.setProperty("--share", percent(share ?? 0));
      row.append(element("span", task), element("i"), element("b", share === null ? "–" : percent(share)));
      return row;
    }));
    fill(this.part(".card dl"), describeCard(status.card, status.model).flatMap(([key, value]) => [element("dt", key), element("dd", value)]));
    write(this.part(".card p"), status.card?.notes ?? "");
    fill(this.part(".belief .legend"), tasks.map((task) => element("li", task, colors.get(task))));
    fill(this.part(".traces .legend"), ["fixation", "saccade", "blink", "lost"].map((kind) => element("li", kind, settings.events[kind])));

    const gaze = { samples: this.samples, events: this.events, screen: status.screen_deg, colors: settings.events };
    drawScanpath(this.part(".scanpath canvas"), gaze);
    drawTraces(this.part(".traces canvas"), gaze);
    drawBelief(this.part(".belief canvas"), { predictions: this.predictions, colors, now, hop_s: status.hop_s ?? 0 });
  }

  showVerdict(state, status, colors, now) {
    const task = state === "ok" ? this.latest.task : null;
    let [headline, detail] = STATES[state];
    if (state === "dead") detail = `Nothing heard for ${Math.round(now - this.heardAt)} s`;
    else if (status.paused) [headline, detail] = ["Paused", "Decoding waits for the command resume"];
    else if (status.source && !status.model && state === "unsure") [headline, detail] = ["Tracking", "No model is loaded"];
    // The reason for no signal stands in the banner, so that the page doesn't jump at each pause.
    const problems = [...(status.problems ?? [])];
    if (state === "no_signal" && problems.length) detail = problems.pop();
    fill(this.part(".problems"), problems.map((problem) => element("li", problem)));
    const label = state === "dead" || state === "no_signal" ? null : this.latest?.label;
    this.part(".verdict").style.setProperty("--task", colors.get(task) ?? "");
    write(this.part(".decision"), task ?? headline);
    write(this.part(".state"), label ? `${detail} · true task: ${label}` : detail);
    const tags = [
      status.participant && `participant ${status.participant}`,
      status.trial && `trial ${status.trial}`,
      status.calibrating && "calibrating",
      status.recording && `recording to ${status.recording}`,
      status.sham && "sham: not this person's gaze",
    ];
    fill(this.part(".tags"), tags.filter(Boolean).map((tag) => element("li", tag)));
  }

  showHealth({ rate_hz, lost_fraction, latency_ms }) {
    write(this.part(".rate dd"), rate_hz ? `${Math.round(rate_hz)} Hz` : "–");
    write(this.part(".loss dd"), lost_fraction == null ? "–" : percent(lost_fraction));
    write(this.part(".latency dd"), latency_ms == null ? "–" : `${latency_ms.toFixed(latency_ms < 10 ? 1 : 0)} ms`);
    this.part(".loss").classList.toggle("bad", lost_fraction > BAD_LOSS);
    this.part(".latency").classList.toggle("bad", latency_ms > BAD_LATENCY_MS);
  }
}

function show() {
  const now = clock();
  const alive = [...streams.values()].some((stream) => now - stream.heardAt <= SILENT_S);
  for (const [name, stream] of streams) {
    if (alive && now - stream.heardAt > FORGET_S) {
      stream.node.remove();
      streams.delete(name);
    } else stream.show(now);
  }
  const link = document.querySelector("#link");
  link.classList.toggle("down", !alive);
  if (now - fedAt > SILENT_S) write(link, "The monitor is not running. Trying again");
  else write(link, `${alive ? "Connected to" : "Waiting for"} ${settings.address}`);
}

function connect() {
  const feed = new EventSource("feed");
  let replaying = false;
  feed.addEventListener("settings", (event) => {
    settings = JSON.parse(event.data);
    replaying = true;
  });
  feed.onmessage = (event) => {
    fedAt = clock();
    for (const [age_s, topic, message] of JSON.parse(event.data)) {
      if (!streams.has(message.stream)) streams.set(message.stream, new Stream(message.stream));
      const stream = streams.get(message.stream);
      // A new connection starts with the last minute, some of which this page may have had.
      if (!replaying || fedAt - age_s >= stream.heardAt) stream.take(topic, message, fedAt - age_s);
    }
    replaying = false;
  };
  feed.onerror = () => {
    feed.close();
    setTimeout(connect, 500);
  };
}

connect();
setInterval(() => document.hidden || show(), 100);
