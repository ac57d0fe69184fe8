#pragma once

#include "onnxray/datum.h"
#include "onnxray/json.h"
#include "onnxray/type.h"

namespace onnxray::cli {

/// Reads a datum of `type`: nested lists for a tensor, a list for a sequence, an object for a map, null for nothing.
/// A flat list is given the rank of `type`. Throws Error for text that is no JSON and for an element that does not fit.
Datum parse_json_datum(std::string_view text, const Type& type);

/// Reads `1,2,3`, `true` or `red,green` as a flat list.
Datum parse_listed_datum(std::string_view text, const Type& type);

/// A vector of the elements that the texts spell. Throws Error for one that does not fit.
Tensor parse_elements(const std::vector<std::string>& texts, ElementType type);

/// What `parse_json_datum` reads. Numbers that JSON lacks are the strings `NaN`, `Infinity` and `-Infinity`.
Json to_json(const Datum& datum);

/// Each element as a person would write it.
std::vector<std::string> element_texts(const Tensor& tensor);

}  // namespace onnxray::cli
