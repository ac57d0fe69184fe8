#include "report/layout.h"

#include <algorithm>
#include <cmath>

#include "onnxray/tools/describe.h"
#include "report/placement.h"

namespace onnxray::tools {
namespace {

constexpr size_t least_band = 60;
constexpr size_t most_band = 200;
constexpr size_t most_lines_across = 4;
constexpr size_t most_arrows_into_box = 64;
/// Long arrows are what makes a band wide. A band's may pass this many boxes in all; further ones come from tags.
constexpr size_t short_arrow = 12;
constexpr size_t most_boxes_passed = 1500;
constexpr double band_gap = 30;

/// The first box of each band, and the number of boxes.
std::vector<size_t> band_borders(const Diagram& diagram) {
  const size_t count = diagram.boxes.size();
  std::vector<size_t> last_reader(count);
  for (const Diagram::Arrow& arrow : diagram.arrows) last_reader[arrow.from] = arrow.to;
  std::vector<int64_t> crossing(count + 2);  // for each box, how many before it are read from it on
  for (size_t i = 0; i < count; ++i) {
    if (last_reader[i] == 0) continue;
    ++crossing[i + 1];
    --crossing[last_reader[i] + 1];
  }
  for (size_t i = 1; i < count; ++i) crossing[i] += crossing[i - 1];

  std::vector<size_t> borders = {0};
  while (count - borders.back() > most_band) {
    const auto from = crossing.begin() + static_cast<ptrdiff_t>(borders.back());
    borders.push_back(std::min_element(from + least_band, from + most_band) - crossing.begin());
  }
  if (count > 0) borders.push_back(count);
  return borders;
}

/// What the vertices and edges of a band's sketch stand for.
struct Band {
  struct Item {
    const char*
        kind;   ///< `node`, `input`, `output`, `group`, `far` for a value from an earlier band, or `joint` at a cut
    size_t id;  ///< of the node, the value or the group
    std::string text = {};
  };
  struct Crossing {
    size_t exit;  ///< a vertex of the band above
    size_t entry;
    size_t value;
  };

  std::vector<Item> items;
  std::vector<size_t> edge_values;
  std::vector<Crossing> crossings;
  Point origin = {};
};

class BandLayout {
 public:
  BandLayout(const Analyses& analyses, Diagram diagram)
      : analyses_(analyses), diagram_(std::move(diagram)), vertex_of_(diagram_.boxes.size()) {
    const std::vector<size_t> borders = band_borders(diagram_);
    std::span<const Diagram::Arrow> rest = diagram_.arrows;
    for (size_t i = 0; i + 1 < borders.size(); ++i) {
      const auto is_inside = [&](const Diagram::Arrow& arrow) { return arrow.to < borders[i + 1]; };
      const size_t count = std::partition_point(rest.begin(), rest.end(), is_inside) - rest.begin();
      add_band(i == 0 ? 0 : borders[i - 1], borders[i], borders[i + 1], rest.first(count));
      rest = rest.subspan(count);
    }
  }

  void place() {
    double axis = 0;
    for (Sketch& sketch : sketches_) {
      place_sketch(sketch);
      axis = std::max(axis, sketch.axis);
    }
    for (size_t i = 0; i < bands_.size(); ++i) {
      bands_[i].origin = {axis - sketches_[i].axis, size_.y};
      size_ = {std::max(size_.x, bands_[i].origin.x + sketches_[i].size.x), size_.y + sketches_[i].size.y + band_gap};
    }
  }

  [[nodiscard]] Json json() const {
    Json bands = Json::array();
    for (size_t i = 0; i < bands_.size(); ++i) bands.push(band_json(i));
    Json groups = Json::array();
    for (const Diagram::Group& group : diagram_.groups) {
      Json nodes = Json::array();
      Json values = Json::array();
      for (const Diagram::Box& box : group.boxes)
        box.node != nullptr ? nodes.push(box.node->id()) : values.push(box.value->id());
      groups.push(Json::object().add("nodes", std::move(nodes)).add("values", std::move(values)));
    }
    Json size = Json::object().add("width", pixel(size_.x)).add("height", pixel(size_.y));
    return std::move(size).add("bands", std::move(bands)).add("groups", std::move(groups));
  }

 private:
  static int64_t pixel(double coordinate) { return std::llround(coordinate); }

  size_t add_vertex(size_t band, Band::Item item, Sketch::Row row = Sketch::Row::Any) {
    const auto characters = static_cast<double>(item.text.size());
    const std::string_view kind = item.kind;
    const Point size = kind == "joint"   ? Point{1, 1}
                       : kind == "group" ? Point{44 + 7.3 * characters, 40}
                       : kind == "node"  ? Point{20 + 7.3 * characters, 26}
                                         : Point{20 + 6 * characters, 20};
    sketches_[band].vertices.push_back({size, row});
    bands_[band].items.push_back(std::move(item));
    return bands_[band].items.size() - 1;
  }

  void add_edge(size_t band, size_t from, size_t to, const Value& value, bool labelled) {
    constexpr size_t longest_label = 44;
    const size_t length = std::min(best_known_type(analyses_, value).to_string().size(), longest_label);
    sketches_[band].edges.push_back({from, to, labelled ? length + 1 : 0});
    bands_[band].edge_values.push_back(value.id());
  }

  [[nodiscard]] Band::Item item_of(const Diagram::Box& box) const {
    if (box.kind == Diagram::Kind::Group) return {"group", box.group, diagram_.groups[box.group].label};
    if (box.node != nullptr) return {"node", box.node->id(), shortened(box.node->op_type(), 32)};
    return {box.kind == Diagram::Kind::Input ? "input" : "output", box.value->id(), shortened(box.value->name(), 32)};
  }

  size_t add_tag(const Value& value) {
    return add_vertex(bands_.size() - 1, {"far", value.id(), "^ " + shortened(value.name(), 24)});
  }

  /// The vertex in the last band that stands for a value of an earlier one.
  size_t add_entry(const Diagram::Arrow& arrow, size_t first_above) {
    const size_t band = bands_.size() - 1;
    const size_t value = arrow.value->id();
    if (arrow.from < first_above || bands_[band].crossings.size() == most_lines_across) return add_tag(*arrow.value);
    const size_t exit = add_vertex(band - 1, {"joint", value}, Sketch::Row::Last);
    add_edge(band - 1, vertex_of_[arrow.from], exit, *arrow.value, false);
    const size_t entry = add_vertex(band, {"joint", value}, Sketch::Row::First);
    bands_[band].crossings.push_back({exit, entry, value});
    return entry;
  }

  void add_band(size_t first_above, size_t first, size_t end, std::span<const Diagram::Arrow> arrows) {
    const size_t band = bands_.size();
    bands_.emplace_back();
    sketches_.emplace_back();
    std::map<const Value*, size_t> sources;
    size_t boxes_passed = 0;
    auto arrow = arrows.begin();
    for (size_t i = first; i < end; ++i) {
      std::vector<std::tuple<size_t, const Value*, bool>> reads;
      for (; arrow != arrows.end() && arrow->to == i; ++arrow) {
        if (reads.size() == most_arrows_into_box) continue;  // the panel lists them all
        const auto [source, is_new] = sources.emplace(arrow->value, vertex_of_[arrow->from]);
        if (is_new && arrow->from < first) source->second = add_entry(*arrow, first_above);
        const size_t length = bands_[band].items.size() - source->second;
        boxes_passed += length > short_arrow ? length : 0;
        const bool is_cut = length > short_arrow && boxes_passed > most_boxes_passed;
        if (is_cut) source->second = add_tag(*arrow->value);
        reads.emplace_back(source->second, arrow->value, is_new || is_cut);
      }
      vertex_of_[i] = add_vertex(band, item_of(diagram_.boxes[i]));
      for (const auto& [from, read, is_new] : reads) add_edge(band, from, vertex_of_[i], *read, is_new);
    }
  }

  void push_point(size_t band, Point point, Json& list) const {
    list.push(pixel(bands_[band].origin.x + point.x)).push(pixel(bands_[band].origin.y + point.y));
  }

  /// A box is `[kind, id, text, x, y, width, height]`; an edge is `[value, curve, has an arrowhead, label]`, where a
  /// label is `[x, y, characters]` or empty.
  [[nodiscard]] Json band_json(size_t index) const {
    const Band& band = bands_[index];
    const Sketch& sketch = sketches_[index];
    const auto is_joint = [&](size_t vertex) { return band.items[vertex].kind == std::string_view("joint"); };
    Json boxes = Json::array();
    for (size_t i = 0; i < band.items.size(); ++i) {
      if (is_joint(i)) continue;
      Json box = Json::array().push(band.items[i].kind).push(band.items[i].id).push(band.items[i].text);
      push_point(index, sketch.vertices[i].centre, box);
      boxes.push(std::move(box).push(pixel(sketch.vertices[i].size.x)).push(pixel(sketch.vertices[i].size.y)));
    }
    Json edges = Json::array();
    for (size_t i = 0; i < sketch.edges.size(); ++i) {
      const Sketch::Edge& edge = sketch.edges[i];
      Json curve = Json::array();
      for (const Point& point : edge.curve) push_point(index, point, curve);
      Json label = Json::array();
      if (edge.label_characters > 0) {
        push_point(index, edge.label, label);
        label.push(edge.label_characters);
      }
      edges.push(Json::array()
                     .push(band.edge_values[i])
                     .push(std::move(curve))
                     .push(!is_joint(edge.to))
                     .push(std::move(label)));
    }
    for (const auto& [exit, entry, value] : band.crossings) {
      const Point start = sketches_[index - 1].vertices[exit].centre;
      const Point end = sketch.vertices[entry].centre;
      Json curve = Json::array();
      for (const double down : {0.0, band_gap}) push_point(index - 1, {start.x, start.y + down}, curve);
      for (const double up : {band_gap, 0.0}) push_point(index, {end.x, end.y - up}, curve);
      edges.push(Json::array().push(value).push(std::move(curve)).push(false).push(Json::array()));
    }
    return Json::object()
        .add("top", pixel(band.origin.y - band_gap))
        .add("bottom", pixel(band.origin.y + sketch.size.y))
        .add("boxes", std::move(boxes))
        .add("edges", std::move(edges));
  }

  const Analyses& analyses_;
  Diagram diagram_;
  std::vector<size_t> vertex_of_;  ///< for each box, in its band
  std::vector<Band> bands_;
  std::vector<Sketch> sketches_;
  Point size_;
};

}  // namespace

Json layout_json(const Analyses& analyses, Diagram diagram) {
  BandLayout layout(analyses, std::move(diagram));
  layout.place();
  return layout.json();
}

}  // namespace onnxray::tools
