// Drawing zones, equipment and privacy masks on a still picture, which stays in this browser.

import { call, change, download, whenChanged } from "./api.js";
import { button, dialog, field, fill, h, select, table } from "./dom.js";

const KINDS = { zones: "Zone", equipment: "Equipment", masks: "Privacy mask" };
const SVG = "http://www.w3.org/2000/svg";
const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);
const withEntry = (object, key, value) => ({ ...object, [key]: value });

export function camerasPage() {
  let site = {};
  const names = h("datalist", { id: "cameras" });
  const camera = h("input", { list: "cameras", size: 14, oninput: draw });
  const picture = h("img.picture", { alt: "", hidden: true });
  const blank = h("p.blank.empty", {}, "Open a still picture to draw on. The command “taktsight snapshot” takes one.");
  const [svg, labels, list] = [document.createElementNS(SVG, "svg"), h("div"), h(".card")];
  svg.setAttribute("viewBox", "0 0 1 1");
  svg.setAttribute("preserveAspectRatio", "none");

  const kind = select(Object.entries(KINDS), { onchange: draw });
  const name = h("input", { required: true, maxLength: 200 });
  const [thing, station] = [h("input", { value: "machine", list: "things" }), h("select")];
  const corners = h("textarea", { rows: 2, required: true, placeholder: "0.1,0.2 0.6,0.2 0.6,0.9", oninput: draw });
  const [thingField, stationField] = [field("What it is", thing), field("The station in it", station)];
  const fault = h("p.fault", { role: "alert" });
  const draft = () =>
    [...corners.value.matchAll(/([\d.]+)\s*,\s*([\d.]+)/g)].map(([, x, y]) => ({ x: +x, y: +y }));

  svg.onclick = ({ clientX, clientY }) => {
    const box = svg.getBoundingClientRect();
    const fraction = (offset, size) => Math.min(Math.max(offset / size, 0), 1).toFixed(3);
    corners.value += `${fraction(clientX - box.left, box.width)},${fraction(clientY - box.top, box.height)} `;
    draw();
  };

  /** Saves the camera with one shape put in or, with none, taken out. */
  async function save(group, key, shape, resource) {
    const id = camera.value.trim();
    if (!id) throw new Error("Name the camera first, as it is named to “taktsight watch”.");
    const old = own(site.cameras, id);
    const cameras = withEntry(site.cameras, id, withEntry(old, group, withEntry(old?.[group], key, shape)));
    const resources = resource ? withEntry(site.resources, resource, { ...site.resources[resource], camera: id, zone: key }) : site.resources;
    site = await change("UpdateSite", { site: { cameras, resources, etag: site.etag }, updateMask: "cameras,resources" });
    draw();
  }

  async function onsubmit(event) {
    event.preventDefault();
    const shape = { polygon: draft(), kind: kind.value === "equipment" ? thing.value.trim() : undefined };
    try {
      await save(kind.value, name.value.trim(), shape, kind.value === "zones" && station.value);
      name.value = corners.value = station.value = fault.textContent = "";
      draw();
    } catch (failure) {
      fill(fault, failure.message);
    }
  }

  function draw() {
    const saved = own(site.cameras, camera.value.trim()) ?? {};
    const shapes = Object.keys(KINDS).flatMap((group) => Object.entries(saved[group] ?? {}).map(([key, { polygon }]) => ({ group, key, polygon })));
    const remove = ({ group, key }) => dialog(`Delete ${key}?`, [], "Delete", () => save(group, key, undefined));
    fill(svg, shapes.map(({ group, polygon }) => outline(group, polygon)), outline("draft", draft()));
    fill(labels, shapes.map(({ key, polygon }) => at(polygon[0], h("span", {}, key))), draft().map((point) => at(point, h("span.corner"))));
    const rows = shapes.map((shape) => [shape.key, KINDS[shape.group], button("Delete", () => remove(shape))]);
    fill(list, rows.length ? table(["Name", "Kind", ""], rows) : h("p.muted", {}, "Nothing is drawn for this camera yet."));
    thingField.hidden = kind.value !== "equipment";
    stationField.hidden = kind.value !== "zones" || !site.resources;
  }

  const load = whenChanged(async () => {
    site = await call("GetSite");
    const resources = Object.keys(site.resources ?? {}).sort();
    fill(station, h("option", { value: "" }, "None"), resources.map((value) => h("option", { value }, value)));
    draw();
  });

  function update(status) {
    if (names.children.length !== status.cameras.length) {
      fill(names, status.cameras.map((known) => h("option", { value: known.name })));
      camera.value ||= status.cameras[0]?.name ?? "";
    }
    return load(status.site);
  }

  const open = ({ target }) => {
    URL.revokeObjectURL(picture.src);
    if (target.files[0]) picture.src = URL.createObjectURL(target.files[0]);
  };
  picture.onload = () => {
    [picture.hidden, blank.hidden] = [false, true];
    // The floor, where zones are drawn, has to fit in the window.
    sketch.style.maxWidth = `calc((100vh - 9rem) * ${picture.naturalWidth / picture.naturalHeight})`;
  };
  const tools = h(
    ".row.fields",
    {},
    [field("Camera", camera), names],
    field("Picture (it is not uploaded)", h("input", { type: "file", accept: "image/*", onchange: open })),
    h(".grow"),
    button("↓ site.toml", () => download("site.toml", "site.toml")),
  );
  const undo = () => ((corners.value = corners.value.replace(/\S+\s*$/, "")), draw());
  const form = h(
    "form.card",
    { onsubmit },
    [field("Kind", kind), field("Name", name), thingField, stationField],
    h("datalist", { id: "things" }, ["machine", "control_box", "toolbox"].map((value) => h("option", { value }))),
    field("Corners: click the picture, or type x,y from 0 to 1", corners),
    fault,
    h(".row", {}, h("button.primary", {}, "Save"), button("Undo corner", undo)),
  );
  const sketch = h(".sketch", {}, blank, picture, svg, labels);
  return { element: h(".page", {}, tools, h(".split", {}, sketch, h("aside.stack", {}, form, list))), update };
}

function outline(kind, polygon) {
  const element = document.createElementNS(SVG, "polygon");
  element.setAttribute("class", kind);
  element.setAttribute("points", polygon.map(({ x = 0, y = 0 }) => `${x || 0},${y || 0}`).join(" "));
  return element;
}

function at({ x = 0, y = 0 }, element) {
  Object.assign(element.style, { left: `${100 * x}%`, top: `${100 * y}%` });
  return element;
}
