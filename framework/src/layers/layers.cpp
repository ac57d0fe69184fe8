// Layers are repeats in the order of the trunk, cut where the fewest values cross.

#include "onnxray/flow/layers.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "layers/repeats.h"
#include "layers/trunk.h"
#include "onnxray/flow/walk.h"

namespace onnxray {
namespace layers {
namespace {

/// The positions of one layer's steps. Those of a stack's layers correspond, one by one.
using Block = std::vector<size_t>;

class StackFinder {
 public:
  explicit StackFinder(const Trunk& trunk)
      : steps_(trunk.steps), needs_matrix_(trunk.has_matrices), crossing_(steps_.size() + 2) {
    std::vector<size_t> last_readers(steps_.size());
    std::iota(last_readers.begin(), last_readers.end(), 0);
    for (size_t at = 0; at < steps_.size(); ++at) {
      for (const size_t source : steps_[at].sources) {
        if (source != Trunk::absent) last_readers[source] = at;
      }
    }
    for (size_t at = 0; at < steps_.size(); ++at) ++crossing_[at + 1], --crossing_[last_readers[at] + 1];
    std::partial_sum(crossing_.begin(), crossing_.end(), crossing_.begin());
  }

  /// By the position at which each starts.
  std::map<size_t, std::vector<Block>> find() {
    std::vector<uint64_t> kinds(steps_.size());
    std::ranges::transform(steps_, kinds.begin(), &Trunk::Step::kind);
    std::map<size_t, std::vector<Block>> stacks;
    for (const Repeat& repeat : find_repeats(kinds)) {
      std::vector<Block> blocks = cut(unclaimed_part(repeat));
      if (blocks.empty()) continue;
      for (const Block& block : blocks) claimed_.insert(block.begin(), block.end());
      for (Block earlier; !(earlier = block_before(blocks[0], blocks[1])).empty();) {
        claimed_.insert(earlier.begin(), earlier.end());
        blocks.insert(blocks.begin(), std::move(earlier));
      }
      const size_t start = blocks[0].back();
      stacks[start] = std::move(blocks);
    }
    return stacks;
  }

 private:
  /// The part around its middle.
  [[nodiscard]] Repeat unclaimed_part(Repeat repeat) const {
    const auto next = claimed_.lower_bound((repeat.begin + repeat.end) / 2);
    if (next != claimed_.end()) repeat.end = std::min(repeat.end, *next);
    if (next != claimed_.begin()) repeat.begin = std::max(repeat.begin, *std::prev(next) + 1);
    return repeat;
  }

  /// Whether the `period` steps from `begin` on are like those before them, wired alike, and build on their result.
  [[nodiscard]] bool follows_its_like(size_t begin, size_t period) const {
    const auto corresponds = [&](size_t own, size_t earlier) {
      const bool is_inner = own != Trunk::absent && own >= begin;
      return is_inner ? own == earlier + period : earlier == Trunk::absent || earlier < begin - period;
    };
    bool reads_result = false;
    for (size_t at = begin; at < begin + period; ++at) {
      const Trunk::Step& earlier = steps_[at - period];
      if (steps_[at].kind != earlier.kind || !std::ranges::equal(steps_[at].sources, earlier.sources, corresponds))
        return false;
      reads_result |= std::ranges::count(steps_[at].sources, begin - 1) != 0;
    }
    return reads_result && steps_[begin + period - 1].depth > steps_[begin - 1].depth;
  }

  /// The longest row of layers in it, or none. Of equal cuts it takes the last, so that a layer ends in its norm.
  [[nodiscard]] std::vector<Block> cut(const Repeat& repeat) const {
    const size_t period = repeat.period;
    if (repeat.covered() < 2 * period) return {};
    size_t begin = repeat.begin;
    for (size_t other = begin; other + repeat.covered() <= repeat.end; ++other) {
      if (crossing_[other + period] <= crossing_[begin + period]) begin = other;
    }
    const auto steps = std::span(steps_).subspan(begin, period);
    if (needs_matrix_ ? std::ranges::none_of(steps, &Trunk::Step::has_matrix) : period == 1) return {};
    std::vector<Block> longest;
    std::vector<Block> row;
    for (size_t at = begin; at < begin + repeat.covered(); at += period) {
      if (!row.empty() && !follows_its_like(at, period)) {
        if (row.size() > longest.size()) longest = row;
        row.clear();
      }
      Block& block = row.emplace_back(period);
      std::iota(block.begin(), block.end(), at);
    }
    if (row.size() > longest.size()) longest = std::move(row);
    return longest.size() > 1 ? longest : std::vector<Block>();
  }

  /// The steps that are wired to `first` as that is to `second`, or none. What all layers share, such as a bias for
  /// positions, lies in the midst of the earliest one, which therefore is no part of the repeat.
  [[nodiscard]] Block block_before(const Block& first, const Block& second) const {
    std::map<size_t, size_t> places;
    for (const size_t at : first) places.emplace(at, places.size());
    Block earlier(first.size(), Trunk::absent);
    const auto follow = [&](size_t later, size_t own) {
      if (steps_[later].sources.size() != steps_[own].sources.size()) return;
      for (size_t i = 0; i < steps_[later].sources.size(); ++i) {
        const auto place = places.find(steps_[later].sources[i]);
        if (place != places.end()) earlier[place->second] = steps_[own].sources[i];
      }
    };
    for (size_t i = 0; i < first.size(); ++i) follow(second[i], first[i]);
    for (size_t i = first.size(); i-- > 0;) {
      const size_t at = earlier[i];
      if (at == Trunk::absent || claimed_.contains(at) || steps_[at].kind != steps_[first[i]].kind) return {};
      follow(first[i], at);
    }
    const bool is_whole = std::ranges::equal(earlier, first, [&](size_t a, size_t b) {
      return a != Trunk::absent && !claimed_.contains(a) && steps_[a].kind == steps_[b].kind;
    });
    return is_whole && std::set(earlier.begin(), earlier.end()).size() == earlier.size() ? earlier : Block();
  }

  const std::vector<Trunk::Step>& steps_;
  bool needs_matrix_;
  /// For each position, how many of the steps before it are read from there on.
  std::vector<int64_t> crossing_;
  std::set<size_t> claimed_;
};

/// What the names of its weighted steps start with.
std::string shared_prefix(const Trunk& trunk, const Block& block) {
  std::optional<std::string> prefix;
  for (const size_t at : block) {
    if (trunk.has_matrices && !trunk.steps[at].has_matrix) continue;
    const std::string& name = trunk.steps[at].node->name();
    if (!prefix) prefix = name;
    prefix->erase(std::ranges::mismatch(*prefix, name).in1, prefix->end());
  }
  return prefix.value_or("");
}

/// Cuts the names at the first `/`, or else `.`, up to which they all differ. Clears them if there is none.
void shorten_names(LayerStack& stack) {
  const char separator = stack[0].name.find('/') != std::string::npos ? '/' : '.';
  std::vector<size_t> ends(stack.size(), 0);
  for (;;) {
    bool has_parts = true;
    std::set<std::string_view> names;
    for (size_t i = 0; has_parts && i < stack.size(); ++i) {
      ends[i] = stack[i].name.find(separator, ends[i] + 1);
      has_parts = ends[i] != std::string::npos;
      names.insert(std::string_view(stack[i].name).substr(0, ends[i]));
    }
    if (has_parts && names.size() < stack.size()) continue;
    for (size_t i = 0; i < stack.size(); ++i) stack[i].name.resize(has_parts ? ends[i] : 0);
    return;
  }
}

/// The nodes that give the first layer what the second gets from the trunk.
std::vector<const Node*> feeders(const Trunk& trunk, const Block& first, const Block& second) {
  std::vector<const Node*> nodes;
  for (size_t i = 0; i < first.size(); ++i) {
    const std::vector<size_t>& sources = trunk.steps[second[i]].sources;
    size_t operand = 0;
    for_each_read(*trunk.steps[first[i]].node, [&](const Value& value) {
      if (operand < sources.size() && sources[operand] != Trunk::absent && value.producer() != nullptr)
        nodes.push_back(value.producer());
      ++operand;
    });
  }
  return nodes;
}

/// Gives a layer the nodes off the trunk that serve it alone, and those that only hand one of its inner values out.
void add_side_work(const Model& model, const Trunk& trunk, const NodeMap<bool>& is_feeder, NodeMap<Layer*>& homes) {
  const auto nodes = model.graph().nodes();
  for (const Node* node : nodes) {
    const auto is_read = [](const Value* output) { return output != nullptr && !output->uses().empty(); };
    if (homes[*node] != nullptr || trunk.positions[*node] == Trunk::absent ||
        std::ranges::any_of(node->outputs(), is_read))
      continue;
    const std::vector<size_t>& sources = trunk.steps[trunk.positions[*node]].sources;
    const size_t source = *std::ranges::min_element(sources);
    Layer* home = source != Trunk::absent ? homes[*trunk.steps[source].node] : nullptr;
    const auto is_inside = [&](size_t at) {
      return at == Trunk::absent || (homes[*trunk.steps[at].node] == home && trunk.steps[at].node != home->last);
    };
    if (home != nullptr && std::ranges::all_of(sources, is_inside)) homes[*node] = home;
  }
  // Absent until a reader is met, and null once two disagree.
  NodeMap<std::optional<Layer*>> served(model);
  for (auto each = nodes.rbegin(); each != nodes.rend(); ++each) {
    const Node& node = **each;
    if (trunk.positions[node] == Trunk::absent && !is_feeder[node]) homes[node] = served[node].value_or(nullptr);
    for_each_read(node, [&](const Value& value) {
      if (value.producer() == nullptr) return;
      std::optional<Layer*>& layer = served[*value.producer()];
      layer = layer.value_or(homes[node]) == homes[node] ? homes[node] : nullptr;
    });
  }
}

}  // namespace
}  // namespace layers

std::vector<LayerStack> find_layers(const Registry& registry, const Model& model) {
  const layers::Trunk trunk(registry, model);
  std::vector<LayerStack> stacks;
  NodeMap<Layer*> homes(model);
  NodeMap<bool> is_feeder(model);
  for (const auto& [start, blocks] : layers::StackFinder(trunk).find()) {
    LayerStack& stack = stacks.emplace_back(blocks.size());
    for (const Node* node : layers::feeders(trunk, blocks[0], blocks[1])) is_feeder[*node] = true;
    for (size_t i = 0; i < blocks.size(); ++i) {
      stack[i] = {layers::shared_prefix(trunk, blocks[i]), {}, trunk.steps[blocks[i].back()].node};
      for (const size_t at : blocks[i]) homes[*trunk.steps[at].node] = &stack[i];
    }
    layers::shorten_names(stack);
  }
  layers::add_side_work(model, trunk, is_feeder, homes);
  for (const Node* node : model.graph().nodes()) {
    if (homes[*node] != nullptr) homes[*node]->nodes.push_back(node);
  }
  return stacks;
}

}  // namespace onnxray
