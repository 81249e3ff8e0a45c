// What the reader has chosen. All that is shown follows from this one state, which the browser's
// history keeps, so that the controls and the table agree after Back or a reload.

const view = report.unmatched ? diffView() : modelView();
// A run opens on its last step, and not on some other file in its folder.
const lastStep = view.steps && Math.max(0, view.steps.findLastIndex(({ run }, k) => run !== k));
const START = { step: lastStep, layer: null, filter: "", sort: { field: null, direction: 1 } };
// In a notebook's frame, the history is the notebook's.
const hasHistory = top === self;

let state = START;
let scope = null;

const pictures = new Pictures(view);
const table = new Table(view.columns, sortBy, pictures);
const layers = new Layers(view.layerCellsOf, (layer) => choose({ layer: layer === state.layer ? null : layer }));
const run = view.steps && new Run(view.steps, (step, layer) => {
  choose({ step: view.steps.indexOf(step), layer: layer ?? state.layer });
  if (layer !== undefined) bringIntoView();
});

function show(changes) {
  state = { ...state, ...changes };
  // A reload may bring a state that was saved for an older page of this name.
  const step = run && (view.steps[state.step] ?? view.steps[lastStep]);
  const tensors = step?.tensors ?? report.tensors;
  if (tensors !== scope) {
    scope = tensors;
    run?.choose(step);
    showCards(view.cardsOf(scope));
    layers.show(scope);
  }
  const passes = filterOf(state.filter);
  const chosen = scope.filter((tensor) => [null, layerKeyOf(tensor)].includes(state.layer) && passes(tensor));
  pictures.show(table.show(chosen, state.sort));
  layers.select(state.layer);

  if (byId("filter").value !== state.filter) byId("filter").value = state.filter;
  byId("clear").hidden = state.layer === null && state.filter === "";
  byId("clear").textContent = state.layer === null ? "Clear" : `Clear ${state.layer}`;
  byId("shown").textContent =
    `${grouped(chosen.length)} of ${plural(scope.length, "tensor")}, ${view.describe(chosen)}`;
}

function remember() {
  if (hasHistory) history.replaceState(state, "");
}

// Back undoes it.
function choose(changes) {
  remember();
  show(changes);
  if (hasHistory) history.pushState(state, "");
}

function sortBy(field) {
  const direction = field === state.sort.field ? -state.sort.direction : Table.isText(field) ? 1 : -1;
  show({ sort: { field, direction } });
  remember();
}

function bringIntoView() {
  const { top, bottom } = byId("explorer").getBoundingClientRect();
  if (top < 0 || bottom > innerHeight) byId("explorer").scrollIntoView();
}

byId("filter").oninput = ({ target }) => show({ filter: target.value });
byId("filter").onchange = remember;
byId("filter").onfocus = bringIntoView;
byId("clear").onclick = () => {
  choose({ layer: null, filter: "" });
  byId("filter").focus();
};
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === byId("filter")) return;
  byId("filter").focus();
  event.preventDefault();
});
addEventListener("popstate", (event) => show(event.state ?? START));

showHeader(view);
show((hasHistory && history.state) || START);
