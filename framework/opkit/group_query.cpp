#include "onnxray/opkit/group_query.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/diagnostics.h"
#include "onnxray/opkit/indexing.h"

namespace onnxray::ops {

CacheUse::CacheUse(const Tensor& total_length, const Tensor& last_keys, int64_t queries)
    : total(total_length.item<int64_t>()), is_prompt(total == queries), ends(last_keys.to_vector<int64_t>()) {
  for (int64_t& end : ends) {
    if (end < (is_prompt ? 0 : queries - 1) || end >= total) {
      throw Error(
          fmt::format("seqlens_k has {}, which does not fit {} new tokens and a total of {}", end, queries, total));
    }
    ++end;
  }
}

Sizes CacheUse::starts(int64_t count) const {
  Sizes result = ends;
  for (int64_t& start : result) start = (is_prompt ? total : start) - count;
  return result;
}

Sizes CacheUse::starts_behind(int64_t count, int64_t past_length) const {
  Sizes result = starts(count);
  for (const int64_t start : result) {
    if (start < 0)
      throw Error(fmt::format("{} new keys are more than the {} that seqlens_k implies", count, start + count));
    if (start > past_length)
      throw Error(fmt::format("seqlens_k implies {} past tokens, but the past holds {}", start, past_length));
  }
  return result;
}

Sizes CacheUse::positions(const Tensor* position_ids, int64_t count) const {
  const Sizes tokens = {std::ssize(ends), count};
  Sizes found = strided_offsets(tokens, {0, 1});
  if (position_ids == nullptr) {
    const Sizes first = starts(count);
    for (size_t at = 0; at < found.size(); ++at) found[at] += first[at / count];
    return found;
  }
  Sizes given = position_ids->to_vector<int64_t>();
  if (given.size() < (is_prompt ? 1 : found.size())) throw Error("position_ids must have an element for each token");
  // A prompt counts on from the first position alone.
  return is_prompt ? strided_offsets(tokens, {0, 1}, std::min<int64_t>(given[0], INT32_MAX)) : given;
}

}  // namespace onnxray::ops
