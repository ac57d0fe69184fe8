// Ties the parts together.

function refresh() {
  if (!content) return;
  showRequirements();
  showCost();
  showPanel();
  drawGraph();
  drawCharts();
}

function choose(choice, scrolls) {
  state.chosen = choice;
  refresh();
  if (scrolls) reveal(choice);
}

/** Replaces all that the page shows. */
function showReport(given) {
  setContent(given);
  evaluated = new Map();
  zoom = 1;
  byId('search').value = '';
  showOverview();
  setUpGraph();
  refresh();
  openGraph();
}

const theme = document.documentElement.classList;
const prefersDark = matchMedia('(prefers-color-scheme: dark)');
prefersDark.onchange = () => {
  theme.toggle('dark', prefersDark.matches);
  drawCharts();
};
byId('theme').onclick = () => {
  theme.toggle('dark');
  drawCharts();
};
window.onresize = refresh;

theme.toggle('dark', prefersDark.matches);
const embedded = JSON.parse(byId('content').textContent);
if (embedded) showReport(embedded);
document.body.dataset.ready = 'true';
