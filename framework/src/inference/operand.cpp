#include <fmt/format.h>

#include "inference/contents.h"
#include "inference/inferrer.h"

namespace onnxray {
namespace {

std::string input_phrase(const inference::RuleCall& call, size_t index) {
  return fmt::format("input {} {}", index, in_quotes(call.node.input(index)->name()));
}

[[noreturn]] void refuse_input(const inference::RuleCall& call, size_t index, std::string_view demand) {
  throw Error(call.node.place(), fmt::format("{} must {}, but is {}", input_phrase(call, index), demand,
                                             printable(call.inputs[index].value->type.to_string())));
}

const Type& tensor_type(const inference::RuleCall& call, size_t index) {
  const Type& type = call.inputs[index].value->type;
  if (!type.is_tensor() && type.kind != Type::Kind::Unknown && type.kind != Type::Kind::SparseTensor) {
    refuse_input(call, index, "be a tensor");
  }
  return type;
}

bool may_hold_integers(ElementType type) {
  return is_integer(type) || type == ElementType::Bool || type == ElementType::Unknown;
}

}  // namespace

const Inferred& Operand::inferred() const { return *call_->inputs[index_].value; }

ElementType Operand::element_type() const { return tensor_type(*call_, index_).element_type; }

bool Operand::has_rank() const { return tensor_type(*call_, index_).shape.has_value(); }

const Shape& Operand::shape() const {
  const Type& type = tensor_type(*call_, index_);
  if (!type.shape) throw inference::GaveUp{"the rank of " + input_phrase(*call_, index_) + " is unknown"};
  return *type.shape;
}

const Dim& Operand::operator[](int64_t axis) const {
  const Shape& dims = shape();
  const auto rank = static_cast<int64_t>(dims.size());
  if (axis < -rank || axis >= rank) refuse_input(*call_, index_, fmt::format("have an axis {}", axis));
  return dims[axis < 0 ? axis + rank : axis];
}

Operand Operand::with_rank(size_t rank) const {
  if (has_rank()) {
    if (shape().size() != rank) refuse_input(*call_, index_, fmt::format("have rank {}", rank));
    return *this;
  }
  if (rank > inference::most_axes(call_->node)) throw inference::GaveUp{"the rank is too high to follow"};
  Shape dims;
  ShapeContext context(*call_);
  for (size_t axis = 0; axis < rank; ++axis) {
    dims.push_back(context.unknown_size("only the rank of " + input_phrase(*call_, index_) + " is known"));
  }
  call_->own(index_).type = Type::tensor(element_type(), std::move(dims));
  return *this;
}

Operand Operand::with_min_rank(size_t rank) const {
  if (shape().size() < rank) refuse_input(*call_, index_, fmt::format("have rank {} or more", rank));
  return *this;
}

const Tensor* Operand::content() const {
  tensor_type(*call_, index_);
  return call_->content(index_);
}

std::optional<Sizes> Operand::known_integers() const {
  if (!may_hold_integers(element_type())) refuse_input(*call_, index_, "hold integers");
  if (const Tensor* tensor = content()) return tensor->to_vector<int64_t>();
  if (inference::known_count(type()) == 0) return Sizes();
  return std::nullopt;
}

std::vector<Dim> Operand::integers() const {
  if (const std::optional<Sizes> numbers = known_integers()) return {numbers->begin(), numbers->end()};
  std::optional<std::vector<Fraction>> elements = call_->elements(index_, true);
  if (!elements) throw inference::GaveUp{"the length of " + input_phrase(*call_, index_) + " is unknown or large"};
  std::vector<Dim> dims;
  dims.reserve(elements->size());
  for (Fraction& element : *elements) dims.push_back(std::move(element.numerator));
  return dims;
}

Dim Operand::integer() const {
  if (!may_hold_integers(element_type())) refuse_input(*call_, index_, "hold integers");
  const int64_t count = inference::known_count(type());
  if (count == 1) return integers()[0];
  if (count >= 0) refuse_input(*call_, index_, "have one element");
  if (call_->inferrer == nullptr) return Dim::unknown();
  const Loss origin{call_->inferrer->blamed(call_->node), "it is the content of " + input_phrase(*call_, index_), true};
  return call_->inferrer->symbols().make(origin, {}, call_->scope->repeats);
}

std::optional<std::vector<Fraction>> Operand::fractions() const {
  return call_->elements(index_, inference::may_be_sizes(tensor_type(*call_, index_)));
}

}  // namespace onnxray
