// Ties the parts together.

function refresh() {
  showRequirements();
  showPanel();
  drawGraph();
  drawMemory();
}

function choose(choice, scrolls) {
  state.chosen = choice;
  refresh();
  if (scrolls) reveal(choice);
}

const theme = document.documentElement.classList;
const prefersDark = matchMedia('(prefers-color-scheme: dark)');
prefersDark.onchange = () => {
  theme.toggle('dark', prefersDark.matches);
  drawMemory();
};
byId('theme').onclick = () => {
  theme.toggle('dark');
  drawMemory();
};
window.onresize = refresh;

theme.toggle('dark', prefersDark.matches);
showOverview();
refresh();
openGraph();
document.body.dataset.ready = 'true';
