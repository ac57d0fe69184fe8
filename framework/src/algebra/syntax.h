#pragma once

// The text form of dimensions.

#include "onnxray/condition.h"

namespace onnxray::algebra {

inline bool starts_identifier(char c) { return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Whether an expression can have the name without braces.
bool is_identifier(std::string_view name);
/// A short lower-case identifier that resembles `text`.
std::string as_stem(std::string_view text);
/// Whether the text of `dim` can be read back: a name in braces cannot hold a closing brace.
bool can_spell(const Dim& dim);
/// `dim` as part of a larger expression, where even a lone name may need braces.
std::string spell(const Dim& dim);
std::string spell(const Comparison& comparison);

}  // namespace onnxray::algebra
