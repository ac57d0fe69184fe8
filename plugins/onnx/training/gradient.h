#pragma once

#include "onnxray/operator.h"

namespace onnxray::ops::training {

void define_gradient(OperatorBuilder definition);

}  // namespace onnxray::ops::training
