#include "depends/reach.h"

#include <algorithm>
#include <array>

namespace onnxray::analyses {

Span SpanAlgebra::over(const Span& span, const Dim& from, const Dim& to) const {
  Span wider = span;
  wider.first = sizes_.at(span.first, span.falls ? to : from);
  wider.last = sizes_.at(span.last, span.falls ? from : to);
  return wider;
}

Span SpanAlgebra::over_all(const Span& span, const Shape& shape) const {
  if (!span.axis) return span;
  const Span all = over(span, 0, (span.digit ? span.digit->size : shape.at(*span.axis)) - 1);
  return {{}, {}, false, all.first, all.last};
}

/// `position // inner`, also where that takes a proof, as for `(seq*i + seq - 1) // seq`.
Dim SpanAlgebra::top_digit(const Dim& position, const Dim& inner) const {
  const Dim rest = sizes_.at(position, 0);
  if (position - rest == inner * sizes_.index() && filled_.proves(ge(rest, 0)) && filled_.proves(lt(rest, inner)))
    return sizes_.index();
  if (position == rest && filled_.proves(ge(rest, 0)) && filled_.proves(lt(rest, inner))) return 0;
  return floor_div(position, inner);
}

Span SpanAlgebra::through_read(const Span& span, const Passage& passage) {
  const Dim& index = sizes_.index();
  const AxisRead& read = passage.axes.at(*span.axis);
  Dim from = read.first;
  Dim to = read.last;
  const bool moves = sizes_.has_index(from) || sizes_.has_index(to);
  if (from.is_unknown() || to.is_unknown() || (moves && !read.axis)) return over_all(span, *passage.from);

  const auto is_monotonic = [&](int64_t step) {
    // Also beyond the axis, where later windows may look.
    const Dim anywhere = sizes_.symbol("anywhere", {});
    return std::ranges::all_of(std::array{from, to}, [&](const Dim& end) {
      return sizes_.is_at_most(graph_, sizes_.at(end, anywhere), sizes_.at(end, anywhere + step));
    });
  };
  const bool is_identity = from == index && to == index;
  const bool falls = !is_identity && !is_monotonic(1);
  if (falls && !is_monotonic(-1)) return over_all(span, *passage.from);

  std::optional<Digit> digit = span.digit;
  const bool keeps_size = moves && digit && is_same(passage.from->at(*span.axis), passage.to->at(*read.axis));
  if (digit && !(is_identity && keeps_size)) {
    if (digit->outer != 1) return over_all(span, *passage.from);
    const auto keeps_digit = [&](const Dim& end) { return end == index || !sizes_.has_index(end); };
    const bool is_kept = keeps_size && keeps_digit(from) && keeps_digit(to);
    for (Dim* end : {&from, &to}) {
      if (!is_kept || *end != index) *end = top_digit(*end, digit->inner);
    }
    if (!is_kept) digit.reset();
  }
  Span moved = over(span, from, to);
  moved.axis = read.axis;
  moved.digit = digit;
  moved.falls = span.falls != falls;
  return moved;
}

std::optional<Dim> SpanAlgebra::exact_quotient(const Dim& a, const Dim& b) const {
  if (b == 0) return std::nullopt;
  const Dim quotient = filled_.simplify(floor_div(a, b));
  return is_same(quotient * b, a) ? std::optional(quotient) : std::nullopt;
}

/// Finds the axis that has the span's digit, or else the one that has its leading part.
Span SpanAlgebra::through_reshape(const Span& span, const Passage& passage) const {
  const std::span<const Dim> from = *passage.from;
  const std::span<const Dim> to = *passage.to;
  const size_t own = *span.axis;
  if (own < to.size() && std::ranges::equal(from.first(own + 1), to.first(own + 1))) return span;

  const auto count = [&](std::span<const Dim> sizes) {
    Dim all = 1;
    for (const Dim& size : sizes) all *= filled_.simplify(size);
    return all;
  };
  const Digit digit = span.digit.value_or(Digit{1, filled_.simplify(from[own]), 1});
  const Dim outer = count(from.first(own)) * digit.outer;
  const Dim inner = count(from.subspan(own + 1)) * digit.inner;
  const auto placed = [](Span moved, size_t axis, const Digit& place) {
    moved.axis = axis;
    moved.digit = place.outer == 1 && place.inner == 1 ? std::nullopt : std::optional(place);
    return moved;
  };
  for (size_t axis = 0; axis < to.size(); ++axis) {
    const std::optional<Dim> before = exact_quotient(outer, count(to.first(axis)));
    if (!before) continue;
    const Dim behind = count(to.subspan(axis + 1));
    if (const std::optional<Dim> after = exact_quotient(inner, behind))
      return placed(span, axis, {*before, digit.size, *after});
    const std::optional<Dim> part = exact_quotient(behind, inner);
    const std::optional<Dim> leading = exact_quotient(filled_.simplify(to[axis]), *before);
    if (!part || !leading || *leading == 1) continue;
    const Dim start = *part * sizes_.index();
    return placed(over(span, start, start + *part - 1), axis, {*before, *leading, 1});
  }
  return over_all(span, *passage.from);
}

Span SpanAlgebra::clamped(Span span, const Shape* shape, const Dim& extent) const {
  const Span least = span.axis ? over(span, (span.digit ? span.digit->size : shape->at(*span.axis)) - 1, 0) : span;
  if (filled_.proves(le(least.first, 0))) span.first = 0;
  if (filled_.proves(ge(least.last, extent - 1))) span.last = extent - 1;
  return span;
}

bool SpanAlgebra::covers(const Span& span, const Shape* shape, const Dim& extent) const {
  if (span.first.is_unknown() || span.last.is_unknown()) return true;
  const Span within = clamped(span, shape, extent);
  return within.first == 0 && within.last == extent - 1;
}

void SpanAlgebra::widen(Span& span, const Span& other) {
  if (!sizes_.is_at_most(graph_, span.first, other.first))
    span.first = sizes_.is_at_most(graph_, other.first, span.first) ? other.first : min(span.first, other.first);
  if (!sizes_.is_at_most(graph_, other.last, span.last))
    span.last = sizes_.is_at_most(graph_, span.last, other.last) ? other.last : max(span.last, other.last);
}

bool SpanAlgebra::add(const Reach& reach, const Passage& passage, Reach& into) {
  constexpr size_t most_spans = 12;
  into.extent = reach.extent;
  for (const Span& own : reach.spans) {
    if (own.axis && passage.from == nullptr) return false;
    Span span = own;
    if (own.axis) {
      const bool reads_all = passage.to == nullptr || (!passage.is_reshape && passage.axes.empty());
      span = reads_all            ? over_all(own, *passage.from)
             : passage.is_reshape ? through_reshape(own, passage)
                                  : through_read(own, passage);
    }
    const bool is_fixed = !sizes_.has_index(span.first) && !sizes_.has_index(span.last);
    if (span.axis && (is_fixed || passage.to->at(*span.axis) == 1)) span = over_all(span, *passage.to);
    if (!span.axis) span = {{}, {}, false, span.first, span.last};
    if (!sizes_.has_index(span.first) && sizes_.is_at_most(graph_, span.first, 0)) span.first = 0;

    auto like = std::ranges::find_if(into.spans, [&](const Span& other) {
      return other.axis == span.axis && other.digit == span.digit && other.falls == span.falls;
    });
    if (like == into.spans.end()) {
      like = into.spans.insert(like, span);
    } else {
      widen(*like, span);
    }
    if (into.spans.size() > most_spans || (*like != own && covers(*like, passage.to, into.extent))) return false;
  }
  return true;
}

std::optional<std::pair<Dim, Dim>> SpanAlgebra::ends(const Reach& reach, const Shape& shape, size_t axis) {
  std::optional<Span> all;
  for (const Span& own : reach.spans) {
    Span span = own.axis == axis ? own : over_all(own, shape);
    if (covers(span, &shape, reach.extent)) return std::nullopt;
    if (span.first != span.last) span = clamped(span, &shape, reach.extent);
    if (span.digit) {
      const Dim top = floor_div(sizes_.index(), span.digit->inner);
      const Dim digit = span.digit->outer == 1 ? top : mod(top, span.digit->size);
      span = over(span, digit, digit);
    }
    if (all) widen(*all, span);
    if (!all) all = span;
  }
  const auto tidy = [&](const Dim& end) {
    const Dim natural = sizes_.symbol("natural");
    const Dim simpler = replaced(filled_.simplify(sizes_.at(end, natural)), natural, sizes_.index());
    return sizes_.is_sized(simpler) && simpler.to_string().size() < end.to_string().size() ? simpler : end;
  };
  if (!all || !sizes_.is_sized(all->first) || !sizes_.is_sized(all->last)) return std::nullopt;
  return std::pair(tidy(all->first), tidy(all->last));
}

}  // namespace onnxray::analyses
