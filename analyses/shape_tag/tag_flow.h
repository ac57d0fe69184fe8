#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "onnxray/results/shape_tags.h"

namespace onnxray::analyses {

constexpr Tag operator|(Tag a, Tag b) { return static_cast<Tag>(static_cast<uint8_t>(a) | static_cast<uint8_t>(b)); }

/// Spreads tags over numbered values and the links between them, in time linear in both.
///
/// Sizes flow forward from where they are made, and uses flow backward to all that went into them. What is still
/// untagged then takes the tags of its neighbours. Keeping these steps apart stops a constant that serves as a size
/// here and as an axis there from making everything around it ambiguous.
class TagFlow {
 public:
  /// What a value's type lets it take from its neighbours.
  enum class Capacity : uint8_t {
    None,     ///< it is plainly data
    Related,  ///< a few floats: tagged only if they are made from sizes or go into them
    Any,
  };

  /// Adds values, and returns the number of the first.
  uint32_t add_values(size_t count);
  void set_capacity(uint32_t value, Capacity capacity) { values_[value].capacity = capacity; }
  /// A literal does not depend on the model's inputs, so a size that is combined with it stays a size.
  void set_literal(uint32_t value, bool literal) { values_[value].literal = literal; }
  [[nodiscard]] bool is_literal(uint32_t value) const { return values_[value].literal; }

  void made_as_size(uint32_t value) { values_[value].tag = Tag::Shape; }
  void used_as(uint32_t value, Tag tag) { values_[value].uses = values_[value].uses | tag; }
  /// `to` is computed from `from`, and is data if that is. Whether `from` is a literal must be settled.
  void combine(uint32_t from, uint32_t to);
  /// `to` may be the very value `from`.
  void forward(uint32_t from, uint32_t to) { link(from, to, false); }

  void solve();
  [[nodiscard]] Tag tag(uint32_t value) const { return values_[value].tag; }

 private:
  static constexpr uint32_t no_link = std::numeric_limits<uint32_t>::max();

  struct Vertex {
    uint32_t first_out = no_link;
    uint32_t first_in = no_link;
    uint32_t awaited = 0;  ///< operands that are data unless they get a tag
    Tag tag = Tag::Weight;
    Tag uses = Tag::Weight;
    Tag offered = Tag::Weight;
    Capacity capacity = Capacity::Any;
    bool literal = false;
  };
  struct Link {
    uint32_t from;
    uint32_t to;
    uint32_t next_out;
    uint32_t next_in;
    bool awaited;
  };

  void link(uint32_t from, uint32_t to, bool awaited);
  [[nodiscard]] std::vector<uint32_t> tagged() const;
  void give(uint32_t value, Tag tag, std::vector<uint32_t>& pending);
  void flow_forward();
  void flow_backward();

  std::vector<Vertex> values_;
  std::vector<Link> links_;
};

}  // namespace onnxray::analyses
