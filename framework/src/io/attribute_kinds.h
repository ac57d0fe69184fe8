#pragma once

#include <array>

#include "schema.pb.h"

namespace onnxray::io {

/// The field that holds an attribute's value, by the number of its kind.
inline constexpr std::array<int, 15> attribute_fields = {0,
                                                         schema::Attribute::kRealFieldNumber,
                                                         schema::Attribute::kIntegerFieldNumber,
                                                         schema::Attribute::kTextFieldNumber,
                                                         schema::Attribute::kTensorFieldNumber,
                                                         schema::Attribute::kGraphFieldNumber,
                                                         schema::Attribute::kRealsFieldNumber,
                                                         schema::Attribute::kIntegersFieldNumber,
                                                         schema::Attribute::kTextsFieldNumber,
                                                         schema::Attribute::kTensorsFieldNumber,
                                                         schema::Attribute::kGraphsFieldNumber,
                                                         schema::Attribute::kSparseTensorFieldNumber,
                                                         schema::Attribute::kSparseTensorsFieldNumber,
                                                         schema::Attribute::kTypeFieldNumber,
                                                         schema::Attribute::kTypesFieldNumber};

}  // namespace onnxray::io
