#pragma once

/// Marks what the framework library exports. Everything else in it is hidden.
#define ONNXRAY_API __attribute__((visibility("default")))
