fn run(id: i32) {
  let span = span_of(id);
  let query = query_of(span.row);
  let peak = peaks(span.row);
  var total = totals(span.row);
  if has_sinks { total += exp(sinks(query.head) - peak); }
  let factor = select(1.0 / total, 0.0, total == 0.0);
  for (var key = span.first; key < span.end; key++) {
    var weight = exp(scores(span.row * u.columns + key) - peak) * factor;
    weight = select(weight, 0.0, (u.zeroes_nan != 0) & is_nan(weight));
    show(3, query, key, weight);
    set_scores(span.row * u.columns + key, weight);
  }
}
