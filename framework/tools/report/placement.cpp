// Vertices get rows; paths become straight columns; and each column goes to the free place that is nearest to the
// columns that it is linked with.

#include "report/placement.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <set>

namespace onnxray::tools {
namespace {

/// For each vertex, a row below those of its sources. One with no more sources than readers sinks towards the readers.
std::vector<size_t> assign_rows(const Sketch& sketch) {
  const size_t count = sketch.vertices.size();
  std::vector<size_t> rows(count);
  std::vector<size_t> sources(count);
  std::vector<std::vector<size_t>> readers(count);
  for (size_t i = 0; i < count; ++i) rows[i] = sketch.vertices[i].row == Sketch::Row::First ? 0 : 1;
  for (const Sketch::Edge& edge : sketch.edges) {
    rows[edge.to] = std::max(rows[edge.to], rows[edge.from] + 1);
    ++sources[edge.to];
    readers[edge.from].push_back(edge.to);
  }
  size_t last = 0;
  for (size_t i = 0; i < count; ++i) {
    if (sketch.vertices[i].row != Sketch::Row::Last) last = std::max(last, rows[i] + 1);
  }
  for (size_t i = count; i-- > 0;) {
    const Sketch::Row kind = sketch.vertices[i].row;
    if (kind == Sketch::Row::Last) rows[i] = last;
    if (kind != Sketch::Row::Any || readers[i].empty() || readers[i].size() < sources[i]) continue;
    rows[i] = rows[std::ranges::min(readers[i], {}, [&](size_t reader) { return rows[reader]; })] - 1;
  }
  return rows;
}

/// Row r is the layer 2r. An edge runs straight down through the layers between its ends, with its label in the first.
class ColumnLayout {
 public:
  explicit ColumnLayout(Sketch& sketch)
      : sketch_(sketch),
        rows_(assign_rows(sketch)),
        column_of_vertex_(rows_.size()),
        column_of_edge_(sketch.edges.size()),
        layers_(2 * std::ranges::max(rows_) + 1) {}

  void place() {
    form_columns();
    fill_columns();
    place_columns();
    stack_layers();
    write_positions();
  }

 private:
  static constexpr double spacing = 14;
  static constexpr double label_character_width = 6;
  static constexpr double label_height = 10;

  /// The room that something takes in a layer, to the left and right of its column's axis or of the origin.
  struct Extent {
    double left;
    double right;
  };
  struct Column {
    std::vector<std::pair<size_t, Extent>> cells = {};  ///< with their layers
    std::vector<size_t> links = {};
    bool has_vertex = false;
    std::optional<double> x = {};
  };
  struct Layer {
    std::vector<Extent> taken;
    double height = 0;
    double widest_bend = 0;  ///< on the way into it
    double middle = 0;
  };

  /// Short edges on long paths come first, as they are the ones to keep straight.
  [[nodiscard]] std::vector<size_t> edges_by_importance() const {
    std::vector<int64_t> above(rows_.size());
    std::vector<int64_t> below(rows_.size());
    const auto& edges = sketch_.edges;
    for (const Sketch::Edge& edge : edges) above[edge.to] = std::max(above[edge.to], above[edge.from] + 1);
    for (auto edge = edges.rbegin(); edge != edges.rend(); ++edge)
      below[edge->from] = std::max(below[edge->from], below[edge->to] + 1);
    std::vector<size_t> order(edges.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](size_t i) {
      return std::pair(rows_[edges[i].to] - rows_[edges[i].from], -above[edges[i].from] - below[edges[i].to]);
    });
    return order;
  }

  void form_columns() {
    const std::vector<size_t> order = edges_by_importance();
    std::vector<std::optional<size_t>> edge_above(rows_.size());
    std::vector<std::optional<size_t>> edge_below(rows_.size());
    for (const size_t i : order) {
      const Sketch::Edge& edge = sketch_.edges[i];
      if (!edge_below[edge.from] && !edge_above[edge.to]) edge_below[edge.from] = edge_above[edge.to] = i;
    }
    for (size_t i = 0; i < rows_.size(); ++i)
      column_of_vertex_[i] = edge_above[i] ? column_of_vertex_[sketch_.edges[*edge_above[i]].from] : add_column();
    // Any other edge prolongs the column of one of its ends, if it can.
    for (const size_t i : order) {
      const Sketch::Edge& edge = sketch_.edges[i];
      if (edge_below[edge.from].value_or(i) == i) {
        edge_below[edge.from] = i;
        column_of_edge_[i] = column_of_vertex_[edge.from];
      } else if (!edge_above[edge.to]) {
        edge_above[edge.to] = i;
        column_of_edge_[i] = column_of_vertex_[edge.to];
      } else {
        column_of_edge_[i] = add_column();
      }
    }
  }

  size_t add_column() {
    columns_.emplace_back();
    return columns_.size() - 1;
  }

  void fill_columns() {
    for (size_t i = 0; i < rows_.size(); ++i) {
      const Point size = sketch_.vertices[i].size;
      Column& column = columns_[column_of_vertex_[i]];
      column.cells.push_back({2 * rows_[i], {-size.x / 2, size.x / 2}});
      column.has_vertex = true;
      layers_[2 * rows_[i]].height = std::max(layers_[2 * rows_[i]].height, size.y);
    }
    for (size_t i = 0; i < sketch_.edges.size(); ++i) {
      const Sketch::Edge& edge = sketch_.edges[i];
      const size_t own = column_of_edge_[i];
      const size_t first = 2 * rows_[edge.from] + 1;
      const double label = label_character_width * static_cast<double>(edge.label_characters);
      if (label > 0) layers_[first].height = label_height;
      for (size_t layer = first; layer < 2 * rows_[edge.to]; ++layer)
        columns_[own].cells.push_back({layer, {0, layer == first ? label : 0}});
      for (const size_t end : {column_of_vertex_[edge.from], column_of_vertex_[edge.to]}) {
        if (end == own) continue;
        columns_[own].links.push_back(end);
        columns_[end].links.push_back(own);
      }
    }
  }

  /// Each connected part grows from its longest column. Short ones go first, so that those around them do not cross.
  void place_columns() {
    std::vector<size_t> longest_first(columns_.size());
    std::iota(longest_first.begin(), longest_first.end(), 0);
    std::ranges::stable_sort(longest_first, std::greater(), [&](size_t i) { return columns_[i].cells.size(); });
    for (const size_t seed : longest_first) {
      if (columns_[seed].x || !columns_[seed].has_vertex) continue;
      std::set<std::pair<size_t, size_t>> waiting = {{0, seed}};
      while (!waiting.empty()) {
        Column& column = columns_[waiting.extract(waiting.begin()).value().second];
        if (column.x) continue;
        place_column(column);
        for (const size_t link : column.links) {
          // A lone edge waits for its other end.
          const auto& [cells, ends, has_vertex, x] = columns_[link];
          if (has_vertex || (columns_[ends[0]].x && columns_[ends[1]].x)) waiting.emplace(cells.size(), link);
          for (const size_t end : has_vertex ? std::vector<size_t>() : ends)
            waiting.emplace(columns_[end].cells.size(), end);
        }
      }
    }
  }

  /// The mean place of the linked columns, or of those beyond a lone edge.
  [[nodiscard]] double wanted_x(const Column& column) const {
    std::vector<double> places;
    for (const size_t link : column.links) {
      const Column& other = columns_[link];
      if (other.x) places.push_back(*other.x);
      if (other.has_vertex) continue;
      for (const size_t end : other.links) {
        if (const std::optional<double> x = columns_[end].x) places.push_back(*x);
      }
    }
    return places.empty() ? 0 : std::accumulate(places.begin(), places.end(), 0.0) / static_cast<double>(places.size());
  }

  void place_column(Column& column) {
    std::vector<Extent> barred;
    for (const auto& [layer, own] : column.cells) {
      for (const Extent& other : layers_[layer].taken)
        barred.push_back({other.left - own.right - spacing, other.right - own.left + spacing});
    }
    std::ranges::sort(barred, {}, &Extent::left);
    double x = wanted_x(column);
    for (size_t i = 0; i < barred.size() && barred[i].left < x;) {
      Extent run = barred[i];
      for (; i < barred.size() && barred[i].left < run.right; ++i) run.right = std::max(run.right, barred[i].right);
      if (x >= run.right) continue;
      x = x - run.left <= run.right - x ? run.left : run.right;
      break;
    }
    column.x = x;
    for (const auto& [layer, own] : column.cells) layers_[layer].taken.push_back({x + own.left, x + own.right});
  }

  [[nodiscard]] double x_of(size_t column) const { return columns_[column].x.value_or(0) - left_; }

  /// A wide bend gets a higher gap.
  void stack_layers() {
    for (size_t i = 0; i < sketch_.edges.size(); ++i) {
      const Sketch::Edge& edge = sketch_.edges[i];
      for (const auto& [end, layer] :
           {std::pair(edge.from, 2 * rows_[edge.from] + 1), std::pair(edge.to, 2 * rows_[edge.to])}) {
        const double bend = std::abs(x_of(column_of_edge_[i]) - x_of(column_of_vertex_[end]));
        layers_[layer].widest_bend = std::max(layers_[layer].widest_bend, bend);
      }
    }
    double right = 0;
    double bottom = 0;
    for (Layer& layer : layers_) {
      if (layer.taken.empty()) continue;
      layer.middle = bottom + 10 + std::min(layer.widest_bend / 8, 40.0) + layer.height / 2;
      bottom = layer.middle + layer.height / 2;
      for (const Extent& extent : layer.taken) {
        left_ = std::min(left_, extent.left);
        right = std::max(right, extent.right);
      }
    }
    sketch_.size = {right - left_, bottom};
    sketch_.axis = -left_;
  }

  /// Where a line from or to `lane` meets the vertex: off its centre, so that several stay apart.
  [[nodiscard]] static double port(const Sketch::Vertex& vertex, double lane) {
    const double reach = std::max(vertex.size.x / 2 - 8, 0.0);
    return vertex.centre.x + std::clamp((lane - vertex.centre.x) / 6, -reach, reach);
  }

  void write_positions() {
    for (size_t i = 0; i < rows_.size(); ++i)
      sketch_.vertices[i].centre = {x_of(column_of_vertex_[i]), layers_[2 * rows_[i]].middle};
    for (size_t i = 0; i < sketch_.edges.size(); ++i) {
      Sketch::Edge& edge = sketch_.edges[i];
      const Sketch::Vertex& from = sketch_.vertices[edge.from];
      const Sketch::Vertex& to = sketch_.vertices[edge.to];
      const Layer& first = layers_[2 * rows_[edge.from] + 1];
      const Layer& last = layers_[2 * rows_[edge.to] - 1];
      const double lane = x_of(column_of_edge_[i]);
      edge.curve = {{port(from, lane), from.centre.y + from.size.y / 2}};
      for (const Point end : {Point{lane, first.middle - first.height / 2}, Point{lane, last.middle + last.height / 2},
                              Point{port(to, lane), to.centre.y - to.size.y / 2}}) {
        const Point start = edge.curve.back();
        const double between = (start.y + end.y) / 2;
        edge.curve.insert(edge.curve.end(), {{start.x, between}, {end.x, between}, end});
      }
      edge.label = {lane, first.middle};
    }
  }

  Sketch& sketch_;
  std::vector<size_t> rows_;
  std::vector<size_t> column_of_vertex_;
  std::vector<size_t> column_of_edge_;
  std::vector<Column> columns_;
  std::vector<Layer> layers_;
  double left_ = 0;
};

}  // namespace

void place_sketch(Sketch& sketch) {
  if (!sketch.vertices.empty()) ColumnLayout(sketch).place();
}

}  // namespace onnxray::tools
