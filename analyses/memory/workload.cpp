#include "memory/workload.h"

#include <algorithm>

namespace onnxray::analyses {

int64_t Workload::bytes_of(std::span<const uint32_t> list) const {
  int64_t sum = 0;
  for (const uint32_t buffer : list) sum += buffers[buffer].bytes;
  return sum;
}

Timeline::Timeline(const Workload& work, const Indices& order)
    : lives(work.buffers.size()), during(order.size()), after(order.size()) {
  const auto steps = static_cast<uint32_t>(order.size());
  for (uint32_t step = 0; step < steps; ++step) {
    for (const uint32_t buffer : work.writes[order[step]]) lives[buffer] = {step, step};
    for (const uint32_t buffer : work.reads[order[step]]) lives[buffer].last = step;
  }
  std::vector<int64_t> freed(steps + 1);
  for (size_t buffer = 0; buffer < lives.size(); ++buffer) {
    if (work.buffers[buffer].kept) lives[buffer].last = steps;
    freed[lives[buffer].last] += work.buffers[buffer].bytes;
  }
  int64_t alive = 0;
  for (uint32_t step = 0; step < steps; ++step) {
    const std::span<const uint32_t> written = work.writes[order[step]];
    alive += work.bytes_of(written);
    during[step] = alive;
    for (const uint32_t buffer : work.overwrites[order[step]]) {
      if (lives[buffer].last != step) continue;
      lives[written[0]].replaces = buffer;
      during[step] -= work.buffers[written[0]].bytes;
      break;
    }
    peak = std::max(peak, during[step]);
    alive -= freed[step];
    after[step] = alive;
  }
}

}  // namespace onnxray::analyses
