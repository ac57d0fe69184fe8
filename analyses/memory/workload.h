#pragma once

// A computation as the scheduler sees it: numbered tasks and buffers, and no graph.

#include "onnxray/flow/index_lists.h"

namespace onnxray::analyses {

/// The tasks are numbered in an order in which they can run. Each buffer is written by one of them.
struct Workload {
  struct Buffer {
    int64_t bytes = 0;
    bool kept = false;  ///< needed after the last task
  };
  std::vector<Buffer> buffers;

  // A list for each task.
  IndexLists after;       ///< the tasks that must run before it
  IndexLists reads;       ///< buffers
  IndexLists writes;      ///< buffers
  IndexLists overwrites;  ///< those that it reads, if they die there, whose place the first that it writes may take

  [[nodiscard]] size_t task_count() const { return after.size(); }
  [[nodiscard]] int64_t bytes_of(std::span<const uint32_t> list) const;
};

/// What is alive when, for one order of the tasks.
struct Timeline {
  struct Life {
    uint32_t first = 0;            ///< the step that writes it
    uint32_t last = 0;             ///< the last step that needs it; one past the end if it is kept
    uint32_t replaces = no_index;  ///< the buffer whose place it takes
  };

  Timeline(const Workload& work, const Indices& order);

  std::vector<Life> lives;      ///< by buffer
  std::vector<int64_t> during;  ///< the bytes alive while each step runs
  std::vector<int64_t> after;   ///< and once it has run
  int64_t peak = 0;
};

}  // namespace onnxray::analyses
