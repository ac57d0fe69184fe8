fn run(id: i32) {
  let span = span_of(id);
  let query = query_of(span.row);
  let strides = table4(u.bias_strides);
  let bias_start = dot(vec3(query.batch, query.head, query.number), strides.xyz);
  var end = select(u.covered, clamp(lengths(query.batch), 0, u.covered), has_lengths);
  let position = clamp(pasts(query.batch), 0, 1 << 30u) + u.past + query.number;
  if u.ahead >= 0 && query.number != u.unmasked_query { end = clamp(position + u.ahead + 1, 0, end); }
  var begin = select(max(end - u.window, 0), 0, u.window < 0);
  if u.behind >= 0 { begin = clamp(position - u.behind, begin, end); }
  for (var key = span.first; key < span.end; key++) {
    var score = scores(span.row * u.columns + key);
    show(0, query, key, score);
    score = capped(score);
    show(1, query, key, score);
    if key >= begin && key < end { score += bias(bias_start + key * strides.w); } else { score = -infinity(); }
    show(2, query, key, score);
    set_scores(span.row * u.columns + key, score);
  }
}
