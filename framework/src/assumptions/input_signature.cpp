#include "onnxray/input_signature.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "algebra/polynomial.h"
#include "algebra/syntax.h"
#include "assumptions/input_value.h"
#include "onnxray/inference.h"

namespace onnxray {
namespace {

constexpr Interval any_size = {0, Interval::no_high};

std::string place_of_input(const std::string& name) { return "input " + in_quotes(name); }

/// Names inside a sequence or map bind nothing: models use one name for items of unlike sizes.
const Type& tensor_part(const Type& type) {
  return type.kind == Type::Kind::Optional && type.inner ? tensor_part(*type.inner) : type;
}

Type with_tensor_shape(Type type, Shape shape) {
  if (type.kind == Type::Kind::Optional && type.inner)
    return Type::optional(with_tensor_shape(*type.inner, std::move(shape)));
  type.shape = std::move(shape);
  return type;
}

bool is_free(const Dim& dim) { return !dim.is_integer() || dim.integer() < 0; }

std::string range_text(Interval range) {
  if (range.low == range.high) return fmt::to_string(range.low);
  return algebra::has_high(range) ? fmt::format("{} to {}", range.low, range.high)
                                  : fmt::format("{} or more", range.low);
}

}  // namespace

/// Applies the statements, each over the one before: the model's record, names, own names, positions.
class InputSignature::Reader {
 public:
  Reader(InputSignature& result, const Model& model, const InferenceOptions& options)
      : result_(result),
        axes_(result.axes_),
        graph_(model.graph()),
        options_(options),
        prepared_(prepared_assumptions(model)),
        recorded_(annotated_assumptions(model)),
        positions_(options.shapes) {
    recorded_.add({prepared_.dims});
  }

  void read() {
    for (const Value* input : graph_.inputs()) {
      if (!input->is_fixed_initializer()) result_.types_[input] = input->declared_type();
    }
    for (const auto& [name, type] : options_.input_types) result_.types_[&find_input(name)] = type;
    for (const auto& [name, sizes] : options_.shapes) take_rank(find_input(name), sizes);
    read_values();
    collect_axes();
    give_own_names();
    read_dims();
    read_positions();
    settle_names();
    follow_parts();
    list_assumptions();
    result_.name_types();
  }

 private:
  [[nodiscard]] const Value& find_input(const std::string& name) const {
    const Value* value = graph_.find(name);
    if (value != nullptr && value->is_input()) {
      if (value->is_fixed_initializer()) throw Error(place_of_input(name), "it is a constant");
      return *value;
    }
    std::vector<std::string> names;
    for (const Value* input : graph_.inputs()) names.push_back(input->name());
    throw Error("the model has no input " + in_quotes(name) + did_you_mean(name, names));
  }

  void take_rank(const Value& input, const Sizes& sizes) {
    Type& type = result_.types_[&input];
    const Type& tensor = tensor_part(type);
    const auto fits = [](const Dim& dim, int64_t size) { return is_free(dim) || size == -1 || dim == size; };
    if (!tensor.is_tensor() || (tensor.shape && !std::ranges::equal(*tensor.shape, sizes, fits)) ||
        std::ranges::any_of(sizes, [](int64_t size) { return size < -1; })) {
      throw Error(place_of_input(input.name()), fmt::format("it is {}, so its shape cannot be [{}]",
                                                            printable(type.to_string()), fmt::join(sizes, ", ")));
    }
    if (!tensor.shape) type = with_tensor_shape(type, Shape(sizes.size(), Dim::unknown()));
  }

  void read_values() {
    InputValues stated = options_.values;
    for (const InputValues* earlier : {&recorded_.values, &prepared_.values}) {
      for (const auto& [name, value] : *earlier) {
        if (const Value* input = graph_.find(name); input != nullptr && input->is_input()) stated.emplace(name, value);
      }
    }
    for (const auto& [name, given] : stated) {
      const Value& input = find_input(name);
      try {
        Type type = result_.types_[&input];
        const auto sizes = options_.shapes.find(name);
        for (size_t axis = 0; sizes != options_.shapes.end() && type.shape && axis < type.shape->size(); ++axis) {
          if (sizes->second[axis] >= 0) (*type.shape)[axis] = sizes->second[axis];
        }
        const Tensor& value = result_.assumptions_.values[name] = detail::as_input_value(given, type);
        const auto fixed = prepared_.values.find(name);
        if (fixed != prepared_.values.end() &&
            !std::ranges::equal(detail::as_input_value(fixed->second, type).bytes(), value.bytes())) {
          throw Error("the model was prepared for " + printable(Assumptions{.values = {*fixed}}.texts().front()));
        }
        take_rank(input, positions_[name] = value.shape());
      } catch (const Error& error) {
        throw error.at(place_of_input(name));
      }
    }
  }

  void collect_axes() {
    for (const Value* input : graph_.inputs()) {
      if (input->is_fixed_initializer()) continue;
      const std::optional<Shape>& shape = tensor_part(result_.types_[input]).shape;
      for (size_t index = 0; shape && index < shape->size(); ++index) {
        const Dim& dim = (*shape)[index];
        if (!is_free(dim)) continue;
        const Axis& axis =
            axes_.emplace_back(Axis{input, index, dim.is_integer() || dim.is_unknown() ? "" : dim.to_string(), ""});
        ++uses_[axis.name];
      }
    }
  }

  // Nameless axes are numbered first, as users meet their names.
  void give_own_names() {
    std::map<std::string, size_t> next_numbers;
    for (const bool nameless : {true, false}) {
      for (Axis& axis : axes_) {
        if (axis.name.empty() != nameless) continue;
        axis.own_name = axis.name;
        if (!nameless && uses_[axis.name] == 1) continue;
        const std::string stem = algebra::as_stem(axis.input->name());
        do {
          axis.own_name = fmt::format("{}_{}", stem, next_numbers[stem]++);
        } while (uses_.contains(axis.own_name) || (!nameless && recorded_.dims.contains(axis.own_name)));
      }
    }
    for (Axis& axis : axes_) {
      if (axis.name.empty()) axis.name = axis.own_name;
    }
  }

  void read_dims() {
    result_.inner_dims_ = options_.dims;
    for (auto& [name, range] : result_.inner_dims_) {
      range.low = std::max<int64_t>(range.low, 0);
      if (range.low > range.high) throw Error("the range of the dimension " + in_quotes(name) + " has no size in it");
    }
    const DimRanges stated = result_.inner_dims_;
    for (Axis& axis : axes_) {
      for (const auto& [ranges, name] : {std::tie(std::as_const(recorded_.dims), axis.name),
                                         std::tie(stated, axis.name), std::tie(stated, axis.own_name)}) {
        if (const auto found = ranges.find(name); found != ranges.end()) axis.range = found->second;
      }
      result_.inner_dims_.erase(axis.name);
      result_.inner_dims_.erase(axis.own_name);
    }
    // What an earlier analysis bound stands in the inputs as a number. It may be stated again.
    for (const auto& [name, range] : recorded_.dims) {
      if (std::ranges::count(axes_, name, &Axis::name) != 0 || range.low != range.high) continue;
      result_.assumptions_.dims[name] = range;
      const auto again = result_.inner_dims_.extract(name);
      if (again && !again.mapped().contains(range.low))
        throw Error(fmt::format("the model's inputs were bound to {} = {}", in_quotes(name), range.low));
    }
  }

  void read_positions() {
    for (Axis& axis : axes_) {
      const auto sizes = positions_.find(axis.input->name());
      if (const int64_t size = sizes == positions_.end() ? -1 : sizes->second[axis.index]; size >= 0)
        axis.range = {size, size};
      const auto prepared = prepared_.dims.find(axis.name);
      if (prepared == prepared_.dims.end()) continue;
      axis.range = algebra::intersection(axis.range, prepared->second);
      if (axis.range.low <= axis.range.high) continue;
      throw Error(place_of_input(axis.input->name()), fmt::format("the model was prepared for a size of {} on axis {}",
                                                                  range_text(prepared->second), axis.index));
    }
  }

  /// A name stays with the axes that have one range: that of its first axis which is not bound, if there is one.
  void settle_names() {
    for (const bool bound : {false, true}) {
      for (const Axis& axis : axes_) {
        if (axis.is_bound() == bound) named_.try_emplace(axis.name, axis.range);
      }
    }
    for (const Axis& axis : axes_) {
      if (named_[axis.name] != axis.range && named_[axis.name].low == named_[axis.name].high) split_.insert(axis.name);
    }
    for (Axis& axis : axes_) {
      if (named_[axis.name] != axis.range || split_.contains(axis.name)) axis.name = axis.own_name;
    }
  }

  /// An axis named `past + seq` gets its range from its parts, if each has one and it has none.
  void follow_parts() {
    const auto stated_part = [&](const std::string& name) {
      const auto part = named_.find(name);
      const auto earlier = result_.assumptions_.dims.find(name);
      const Interval range = part != named_.end()                         ? part->second
                             : earlier != result_.assumptions_.dims.end() ? earlier->second
                                                                          : any_size;
      if (range == any_size || split_.contains(name)) throw Error("it is not stated");
      return range.low == range.high ? Dim(range.low) : Dim::symbol(name, range);
    };
    for (Axis& axis : axes_) {
      if (axis.range != any_size || options_.dims.contains(axis.name) || algebra::is_identifier(axis.name)) continue;
      try {
        bool has_parts = false;
        const Dim size =
            Dim::parse(axis.name, [&](const std::string& name) { return has_parts = true, stated_part(name); });
        const Interval range = algebra::intersection(any_size, Facts().bounds(size));
        if (has_parts && range.low <= range.high) axis.range = range;
      } catch (const Error&) {
        // The name is opaque.
      }
    }
  }

  void list_assumptions() {
    for (const Axis& axis : axes_) {
      if (axis.range != any_size) result_.assumptions_.dims[axis.name] = axis.range;
    }
    result_.assumptions_.limits = prepared_.limits;
    result_.assumptions_.one_size_per_name = prepared_.one_size_per_name;
  }

  InputSignature& result_;
  std::vector<Axis>& axes_;
  const Graph& graph_;
  const InferenceOptions& options_;
  Assumptions prepared_;
  Assumptions recorded_;
  InputShapes positions_;
  std::map<std::string, size_t> uses_;
  DimRanges named_;
  /// Names whose axes are bound to unlike sizes.
  std::set<std::string> split_;
};

InputSignature::InputSignature(const Model& model, const InferenceOptions& options) {
  Reader(*this, model, options).read();
}

void InputSignature::name_types() {
  for (const Axis& axis : axes_) {
    Type& type = types_[axis.input];
    Shape shape = tensor_part(type).shape.value_or(Shape());
    shape.at(axis.index) = axis.is_bound() ? Dim(axis.range.low) : Dim::symbol(axis.name);
    type = with_tensor_shape(type, std::move(shape));
  }
}

bool InputSignature::shares_names() const {
  std::set<std::string_view> names;
  return std::ranges::any_of(axes_,
                             [&](const Axis& axis) { return !axis.is_bound() && !names.insert(axis.name).second; });
}

void InputSignature::separate(const std::function<bool(const Axis&)>& is_apart) {
  std::set<std::string> left;
  for (Axis& axis : axes_) {
    if (axis.is_bound() || !is_apart(axis)) continue;
    left.insert(std::exchange(axis.name, axis.own_name));
    if (axis.range != any_size) assumptions_.dims[axis.name] = axis.range;
  }
  for (const Axis& axis : axes_) left.erase(axis.name);
  for (const std::string& name : left) assumptions_.dims.erase(name);
  name_types();
}

size_t InputSignature::declare(Model& model) const {
  size_t changed = 0;
  for (const auto& [input, type] : types_) {
    const Value* own = model.graph().find(input->name());
    if (own == nullptr || own->declared_type().to_string() == type.to_string()) continue;
    model.edit(*own).declare_type(type);
    ++changed;
  }
  return changed;
}

}  // namespace onnxray
