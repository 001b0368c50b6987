// Drawing zones, equipment and privacy masks on a still picture, which stays in this browser.

import { may } from "../lib/access.js";
import { call, changeSite, download } from "../lib/api.js";
import { openDialog } from "../lib/dialog.js";
import { useLoad } from "../lib/hooks.js";
import { cornersIn, crossesItself, isMistyped, textOf, withCorner } from "../lib/polygon.js";
import { Button, Choice, Field, html, Table } from "../lib/widgets.js";
import { joined, naturally } from "../lib/words.js";
import { useEffect, useState } from "../vendor/hooks.js";

const GROUPS = { zones: "Zone", equipment: "Equipment", masks: "Privacy mask" };
const THINGS = ["machine", "control_box", "toolbox"];
/** The form's content. `editing` is the saved shape that it was filled from. `isTraced` holds while every corner is from a click. */
const EMPTY = {
  group: "zones",
  name: "",
  thing: "machine",
  station: "",
  corners: "",
  isTraced: true,
  fault: "",
  editing: undefined,
};

/** Users name the keys, so "constructor" may be one. */
const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);
const MISTYPED = "Write each corner as x,y with a space before the next, such as 0.1,0.25 0.6,0.25.";

function shapesOf(site, camera) {
  const resources = Object.entries(site.resources ?? {});
  const stationsIn = (zone) =>
    resources.filter(([, r]) => r.camera === camera && r.zone === zone).map(([name]) => name);
  return Object.keys(GROUPS).flatMap((group) =>
    Object.entries(own(site.cameras, camera)?.[group] ?? {})
      .sort(([a], [b]) => naturally(a, b))
      .map(([name, shape]) => ({ ...shape, group, name, stations: group === "zones" ? stationsIn(name) : [] })),
  );
}

/** The change that takes the shapes in `removed` out of a camera and puts `added` in, with their ties to stations. */
function replacing(site, camera, removed, added) {
  const entry = { ...own(site.cameras, camera) };
  const resources = { ...site.resources };
  const tie = (stations, fields) => {
    for (const station of stations) resources[station] = { ...resources[station], ...fields };
  };
  for (const { group, name, stations } of removed) {
    entry[group] = { ...entry[group], [name]: undefined };
    tie(stations, { camera: undefined, zone: undefined });
  }
  if (added) {
    const { group, name, stations, polygon, kind } = added;
    entry[group] = { ...entry[group], [name]: { polygon, kind } };
    tie(stations, { camera, zone: name });
  }
  return { site: { cameras: { ...site.cameras, [camera]: entry }, resources }, updateMask: "cameras,resources" };
}

export function CamerasPage({ status }) {
  const site = useLoad(() => call("GetSite"), status.site) ?? {};
  const names = status.cameras.map(({ name }) => name);
  const [typed, setTyped] = useState(names[0] ?? "");
  const [picture, setPicture] = useState("");
  const [draft, setDraft] = useState(/** @type {any} */ (EMPTY));
  useEffect(() => () => URL.revokeObjectURL(picture), [picture]);
  const [camera, mayDraw] = [typed.trim(), may("UpdateSite")];
  const shapes = shapesOf(site, camera);
  const corners = cornersIn(draft.corners);
  // What is half typed would be lost in writing the corners anew.
  const setCorners = (polygon) =>
    mayDraw &&
    setDraft((old) =>
      isMistyped(old.corners) ? { ...old, fault: MISTYPED } : { ...old, corners: textOf(polygon), fault: "" },
    );
  // A click follows the last while an outline is being traced. In a whole shape it goes into the nearest edge.
  const addCorner = (corner) => setCorners(draft.isTraced ? [...corners, corner] : withCorner(corners, corner));

  function edit(shape) {
    const { group, name, kind = EMPTY.thing, stations, polygon } = shape;
    setDraft({
      ...EMPTY,
      group,
      name,
      thing: kind,
      station: stations[0] ?? "",
      corners: textOf(polygon),
      isTraced: false,
      editing: shape,
    });
  }

  function remove(shape) {
    const content = shape.stations.length > 0 && html`<p>No camera will then watch ${shape.stations.join(" or ")}.</p>`;
    openDialog({
      title: `Delete ${shape.name}?`,
      content,
      action: "Delete",
      submit: () =>
        changeSite((latest) =>
          replacing(
            latest,
            camera,
            shapesOf(latest, camera).filter((old) => isSame(old, shape)),
          ),
        ),
    });
  }

  function chooseCamera({ target }) {
    setTyped(target.value);
    setDraft((old) => ({ ...old, editing: undefined }));
  }

  const row = (shape) => [
    shape.name,
    joined([GROUPS[shape.group], shape.stations.join(", ")], " of "),
    mayDraw &&
      html`<div class="row">
      <${Button} aria-label="Edit ${shape.name}" action=${() => edit(shape)}>Edit<//>
      <${Button} aria-label="Delete ${shape.name}" action=${() => remove(shape)}>Delete<//>
    </div>`,
  ];
  const open = ({ target }) => setPicture(target.files[0] ? URL.createObjectURL(target.files[0]) : "");
  return html`
    <div class="page">
      <div class="row fields">
        <${Field} label="Camera" size="14" suggestions=${names} value=${typed} onInput=${chooseCamera} />
        <${Field} label="Picture (it is not uploaded)" type="file" accept="image/*" onChange=${open} />
        <div class="grow" />
        <${Button} action=${() => download("site.toml", "site.toml")}>↓ site.toml<//>
      </div>
      <div class="split">
        <${Sketch} ...${{ picture, corners, setCorners, addCorner }} shapes=${shapes.filter((shape) => !isSame(shape, draft.editing))} />
        <aside class="stack">
          ${mayDraw && html`<${ShapeForm} ...${{ site, camera, draft, setDraft, corners, setCorners }} />`}
          <div class="card">
            ${
              shapes.length
                ? html`<${Table} headings=${["Name", "Kind", ""]} items=${shapes} row=${row} />`
                : html`<p class="muted">Nothing is drawn for this camera yet.</p>`
            }
          </div>
        </aside>
      </div>
    </div>`;
}

const isSame = (shape, other) => shape.group === other?.group && shape.name === other.name;

/** What saving `shape` would overwrite unseen, in sentences. `saved` are the camera's shapes as they are now. */
function objectionsTo(shape, editing, saved, site, camera) {
  const edited = saved.find((old) => isSame(old, editing));
  const isTaken = !isSame(shape, editing) && saved.some((old) => isSame(old, shape));
  const watched = shape.stations
    .filter((name) => !edited?.stations.includes(name))
    .map((name) => [name, own(site.resources, name)]);
  return [
    isTaken && `This camera has a ${GROUPS[shape.group].toLowerCase()} of that name already.`,
    edited &&
      JSON.stringify(edited) !== JSON.stringify(editing) &&
      `Somebody else has changed ${edited.name} since you began.`,
    ...watched.map(
      ([name, tie]) =>
        tie?.camera &&
        (tie.camera !== camera || tie.zone !== shape.name) &&
        `${name} is watched in the zone ${tie.zone} of camera ${tie.camera}, and would leave it.`,
    ),
  ].filter(Boolean);
}

function ShapeForm({ site, camera, draft, setDraft, corners, setCorners }) {
  const { group, editing } = draft;
  const bound = (name) => ({
    value: draft[name],
    onInput: (event) => setDraft({ ...draft, [name]: event.target.value }),
  });
  const stations = [["", "None"], ...Object.keys(site.resources ?? {}).sort(naturally)];

  /** `accepted` are the objections that the user has overruled. */
  async function save(accepted = []) {
    if (!camera) throw new Error("Name the camera first, as it is named to “taktsight watch”.");
    if (isMistyped(draft.corners)) throw new Error(MISTYPED);
    if (crossesItself(corners)) throw new Error("Its edges cross. Put the corners in order around the shape.");
    const shape = {
      group,
      name: draft.name.trim(),
      polygon: corners,
      kind: group === "equipment" ? draft.thing.trim() : undefined,
      // The form shows a zone's first station. Any others keep their tie.
      stations: group === "zones" ? [draft.station, ...(editing?.stations.slice(1) ?? [])].filter(Boolean) : [],
    };
    let objections = [];
    await changeSite((latest) => {
      const saved = shapesOf(latest, camera);
      objections = objectionsTo(shape, editing, saved, latest, camera);
      if (!objections.every((text) => accepted.includes(text))) return undefined;
      objections = [];
      return replacing(
        latest,
        camera,
        saved.filter((old) => isSame(old, editing) || isSame(old, shape)),
        shape,
      );
    });
    if (!objections.length) return setDraft({ ...EMPTY, group });
    const content = objections.map((text) => html`<p>${text}</p>`);
    openDialog({ title: `Replace ${shape.name}?`, content, action: "Replace", submit: () => save(objections) });
  }

  function onSubmit(event) {
    event.preventDefault();
    save().catch((failure) => setDraft((old) => ({ ...old, fault: failure.message })));
  }

  return html`
    <form class="card" onSubmit=${onSubmit}>
      ${editing && html`<h2>Editing ${editing.name}</h2>`}
      <${Choice} label="Kind" options=${Object.entries(GROUPS)} ...${bound("group")} />
      <${Field} label="Name" required maxLength="200" ...${bound("name")} />
      ${group === "equipment" && html`<${Field} label="What it is" suggestions=${THINGS} ...${bound("thing")} />`}
      ${group === "zones" && site.resources && html`<${Choice} label="The station in it" options=${stations} ...${bound("station")} />`}
      <${Field} label="Corners: click the picture, or type x,y from 0 to 1" tag="textarea" rows="2" required
        placeholder="0.1,0.2 0.6,0.2 0.6,0.9" value=${draft.corners}
        onInput=${({ target }) => setDraft({ ...draft, corners: target.value, isTraced: cornersIn(target.value).length < 3 })} />
      <p class="fault" role="alert">${draft.fault}</p>
      <div class="row">
        <button class="primary">Save</button>
        <${Button} action=${() => setCorners(corners.slice(0, -1))}>Undo corner<//>
        <${Button} action=${() => setDraft(EMPTY)}>Clear<//>
      </div>
    </form>`;
}

/** The picture with its shapes. A click adds a corner to the draft, and a corner can be dragged. */
function Sketch({ picture, shapes, corners, setCorners, addCorner }) {
  const [aspect, setAspect] = useState(16 / 9);
  const at = ({ x = 0, y = 0 }) => ({ left: `${100 * x}%`, top: `${100 * y}%` });

  function pointOf({ clientX, clientY, currentTarget }) {
    const box = currentTarget.parentElement.getBoundingClientRect();
    const fraction = (offset, size) => Number(Math.min(Math.max(offset / size, 0), 1).toFixed(3));
    return { x: fraction(clientX - box.left, box.width), y: fraction(clientY - box.top, box.height) };
  }

  const handle = (corner, index) => html`
    <span class="corner" style=${at(corner)}
      onPointerDown=${(event) => event.target.setPointerCapture(event.pointerId)}
      onPointerMove=${(event) => event.target.hasPointerCapture(event.pointerId) && setCorners(corners.with(index, pointOf(event)))} />`;
  const measure = ({ target }) => setAspect(target.naturalWidth / target.naturalHeight);
  // The floor, where zones are drawn, has to fit in the window.
  return html`
    <div class="sketch" style=${{ maxWidth: `calc((100vh - 9rem) * ${aspect})` }}>
      ${
        picture
          ? html`<img class="picture" src=${picture} alt="" onLoad=${measure} />`
          : html`<p class="blank empty">Open a still picture to draw on. The command “taktsight snapshot” takes one.</p>`
      }
      <svg viewBox="0 0 1 1" preserveAspectRatio="none" onClick=${(event) => addCorner(pointOf(event))}>
        ${shapes.map(({ group, polygon }) => html`<polygon class=${group} points=${textOf(polygon)} />`)}
        <polygon class="draft" points=${textOf(corners)} />
      </svg>
      ${shapes.map(({ name, polygon }) => html`<span class="name" style=${at(polygon[0])}>${name}</span>`)}
      ${corners.map(handle)}
    </div>`;
}
