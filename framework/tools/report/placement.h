#pragma once

#include <cstddef>
#include <vector>

namespace onnxray::tools {

struct Point {
  double x = 0;
  double y = 0;
};

/// A small graph to be drawn from the top down, in pixels. `place_sketch` fills in the positions.
struct Sketch {
  enum class Row { Any, First, Last };

  struct Vertex {
    Point size;
    Row row = Row::Any;
    Point centre = {};
  };
  struct Edge {
    size_t from;
    size_t to;
    size_t label_characters;
    std::vector<Point> curve = {};  ///< a start, then three points for each cubic piece
    Point label = {};               ///< the middle of its left side
  };

  std::vector<Vertex> vertices;
  /// Each goes to a later vertex, in the order of `to`; at most one joins two vertices.
  std::vector<Edge> edges;
  Point size = {};
  double axis = 0;  ///< where its longest straight path runs down
};

void place_sketch(Sketch& sketch);

}  // namespace onnxray::tools
