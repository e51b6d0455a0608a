// An image as a picture that can be zoomed and dragged. Only the pixels in sight are fetched.

import { h, iconButton, number } from "./dom.js";
import { link, send } from "./link.js";

const MOST_ZOOM = 64;
const CLOSE_ZOOM = 8; // at which single pixels can be told apart
const MARGIN = 6;
const LEAST_DRAG = 4;

// `zoom` is the screen's pixels to one of the image's, or null to fit it all in. (x, y) is in the middle.
let camera = { image: null };
let painted = null;
let isFetching = false;

const pixelOf = (index, [width, height]) => [index % width, Math.floor(index / width) % height];

/** Returns the zoom, and where the image's corner is in the frame. */
function placement(frame, [width, height]) {
  const fit = Math.min((frame.clientWidth - 2 * MARGIN) / width, (frame.clientHeight - 2 * MARGIN) / height, MOST_ZOOM);
  const { zoom, x, y } = camera.zoom ? camera : { zoom: fit > 1 ? Math.floor(fit) : fit, x: width / 2, y: height / 2 };
  return { zoom, x, y, left: Math.round(frame.clientWidth / 2 - x * zoom), top: Math.round(frame.clientHeight / 2 - y * zoom) };
}

function look(changes) {
  Object.assign(camera, changes);
  link.redraw();
}

/** Zooms, and keeps one point of the frame where it is: by default, the middle. */
function zoomBy(factor, size, [across, down] = [0, 0]) {
  const { zoom, x, y } = placement(document.querySelector(".picture"), size);
  const wanted = Math.max(Math.min(zoom * factor, MOST_ZOOM), 32 / Math.max(...size));
  const shift = 1 / zoom - 1 / wanted;
  look({ zoom: wanted, x: x + across * shift, y: y + down * shift });
}

export const zoomButtons = ({ image: { size } }) =>
  h("span.pages", {},
    iconButton("minus", "Zoom out", () => zoomBy(1 / 2, size)),
    iconButton("plus", "Zoom in", () => zoomBy(2, size)),
    iconButton("fit", "Show the whole image", () => look({ zoom: null })));

export function caption({ image: { size, format, slice, shades } }) {
  const [low, high] = shades.map((shade) => +shade.toPrecision(4));
  return [
    `${number(size[0])} × ${number(size[1])}`, format, size[2] > 1 && `slice ${slice} of ${number(size[2])}`,
    (low || high !== 1) && `${low} is black, ${high} is full`,
  ].filter(Boolean).join(" · ");
}

export function picture({ image: { size, slice } }) {
  const onpointerdown = ({ currentTarget: frame, pointerId, clientX, clientY, offsetX, offsetY }) => {
    const { zoom, x, y, left, top } = placement(frame, size);
    let isDragged = false;
    frame.setPointerCapture(pointerId);
    frame.onpointermove = (event) => {
      const [across, down] = [event.clientX - clientX, event.clientY - clientY];
      isDragged ||= Math.hypot(across, down) >= LEAST_DRAG;
      if (isDragged) look({ zoom, x: x - across / zoom, y: y - down / zoom });
    };
    frame.onpointerup = () => {
      frame.onpointermove = frame.onpointerup = null;
      const [column, row] = [Math.floor((offsetX - left) / zoom), Math.floor((offsetY - top) / zoom)];
      if (isDragged || column < 0 || row < 0 || column >= size[0] || row >= size[1]) return;
      camera.target = `${[column, row]}`; // it is in sight already
      send("show_element", column + size[0] * (row + size[1] * slice), true);
    };
  };
  const onwheel = (event) => {
    event.preventDefault();
    const { clientWidth, clientHeight } = event.currentTarget;
    zoomBy(event.deltaY < 0 ? 1.25 : 0.8, size, [event.offsetX - clientWidth / 2, event.offsetY - clientHeight / 2]);
  };
  return h("div.picture", { onpointerdown, onwheel }, h("div.extent"), h("canvas", { role: "img", "aria-label": "The image" }), h("div.marker"));
}

function put(element, [x, y, width, height], { zoom, left, top }) {
  const box = { left: left + x * zoom, top: top + y * zoom, width: width * zoom, height: height * zoom };
  for (const [side, length] of Object.entries(box)) element.style[side] = `${length}px`;
}

/** Lays out and paints a picture that is on the page. */
export function paintPicture(frame, { number: object, image: { size, slice }, marked, outside }, view) {
  const image = `${view.run} ${view.launch.number} ${object}`;
  if (camera.image !== image) camera = { image, zoom: null, target: null };
  const target = outside?.pixel.slice(0, 2) ?? (marked === null ? null : pixelOf(marked, size));
  if (target && camera.target !== `${target}`) {
    const [x, y] = target.map((at, axis) => Math.max(-4, Math.min(at, size[axis] + 3)) + 0.5);
    const { zoom } = placement(frame, size);
    if (camera.zoom || outside || zoom < CLOSE_ZOOM) Object.assign(camera, { zoom: Math.max(zoom, CLOSE_ZOOM), x, y });
  }
  camera.target = `${target}`;
  const where = placement(frame, size);
  const [extent, canvas, marker] = frame.children;
  put(extent, [0, 0, size[0], size[1]], where);
  marker.className = `marker ${outside ? "outside" : ""}`;
  marker.hidden = !target;
  if (target) put(marker, [...target, 1, 1], where);

  const step = Math.ceil(1 / where.zoom);
  const span = (start, room, length) => {
    const first = Math.max(Math.floor(-start / where.zoom / step) * step, 0);
    return [first, Math.ceil((Math.min((room - start) / where.zoom, length) - first) / step)];
  };
  const [[x, columns], [y, rows]] = [span(where.left, frame.clientWidth, size[0]), span(where.top, frame.clientHeight, size[1])];
  if (canvas.covers) put(canvas, canvas.covers, where);
  const query = `${new URLSearchParams({ x, y, z: slice, columns, rows, step })}`;
  const wanted = `${image} ${view.launch.stop.serial} ${query}`;
  if (columns > 0 && rows > 0 && (wanted !== painted || !canvas.covers) && !isFetching) {
    painted = wanted;
    fetchPixels(canvas, query, columns, rows, [x, y, columns * step, rows * step]);
  }
}

async function fetchPixels(canvas, query, columns, rows, covers) {
  isFetching = true;
  const bytes = await fetch(`picture?${query}`).then((response) => response.arrayBuffer()).catch(() => null);
  isFetching = false;
  if (bytes?.byteLength !== 4 * columns * rows) {
    painted = null;
    return link.connected && setTimeout(link.redraw, 500);
  }
  Object.assign(canvas, { width: columns, height: rows, covers });
  canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(bytes), columns), 0, 0);
  link.redraw();
}
