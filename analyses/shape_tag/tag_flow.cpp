#include "shape_tag/tag_flow.h"

#include <utility>

namespace onnxray::analyses {

uint32_t TagFlow::add_values(size_t count) {
  const auto first = static_cast<uint32_t>(values_.size());
  values_.resize(values_.size() + count);
  return first;
}

void TagFlow::combine(uint32_t from, uint32_t to) { link(from, to, !values_[from].literal); }

void TagFlow::link(uint32_t from, uint32_t to, bool awaited) {
  const auto index = static_cast<uint32_t>(links_.size());
  links_.push_back(
      {from, to, std::exchange(values_[from].first_out, index), std::exchange(values_[to].first_in, index), awaited});
  values_[to].awaited += awaited ? 1 : 0;
}

void TagFlow::solve() {
  flow_forward();
  for (Vertex& value : values_) value.tag = value.tag | value.uses;
  flow_backward();
  for (Vertex& value : values_) {
    if (value.tag != Tag::Weight || value.capacity == Capacity::Related) value.capacity = Capacity::None;
  }
  flow_forward();
  flow_backward();
}

std::vector<uint32_t> TagFlow::tagged() const {
  std::vector<uint32_t> found;
  for (uint32_t value = 0; value < values_.size(); ++value) {
    if (values_[value].tag != Tag::Weight) found.push_back(value);
  }
  return found;
}

void TagFlow::give(uint32_t value, Tag tag, std::vector<uint32_t>& pending) {
  Vertex& vertex = values_[value];
  if (vertex.capacity == Capacity::None || (vertex.tag | tag) == vertex.tag) return;
  vertex.tag = vertex.tag | tag;
  pending.push_back(value);
}

void TagFlow::flow_forward() {
  for (std::vector<uint32_t> pending = tagged(); !pending.empty();) {
    const Vertex& from = values_[pending.back()];
    pending.pop_back();
    for (uint32_t index = from.first_out; index != no_link; index = links_[index].next_out) {
      Link& link = links_[index];
      Vertex& to = values_[link.to];
      to.awaited -= std::exchange(link.awaited, false) ? 1 : 0;
      to.offered = to.offered | from.tag;
      if (to.awaited == 0) give(link.to, to.offered, pending);
    }
  }
}

void TagFlow::flow_backward() {
  for (std::vector<uint32_t> pending = tagged(); !pending.empty();) {
    const Vertex& to = values_[pending.back()];
    pending.pop_back();
    for (uint32_t index = to.first_in; index != no_link; index = links_[index].next_in) {
      give(links_[index].from, to.tag, pending);
    }
  }
}

}  // namespace onnxray::analyses
