#pragma once

// Reading and making sequences in shape rules.

#include "onnxray/shape_context.h"

namespace onnxray::ops::control {

/// Fails unless the input may be a sequence.
const Inferred& sequence_input(const ShapeContext& node, size_t index);
/// The type that all items have.
inline Type item_type(const Inferred& container) { return container.type.inner ? *container.type.inner : Type{}; }
/// Whether `items` lists them all.
inline bool lists_items(const Inferred& sequence) { return sequence.length == std::ssize(sequence.items); }
/// A sequence of these items. `like` is the type of an item, for the case that there is none.
Inferred sequence_of(const ShapeContext& node, std::vector<Inferred> items, const Type& like);

}  // namespace onnxray::ops::control
