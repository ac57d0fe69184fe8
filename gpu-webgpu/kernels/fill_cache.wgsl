fn run(id: i32) {
  let span = span_of(id);
  let head = span.row / u.capacity;
  let position = span.row % u.capacity;
  let token = position - starts(head / u.heads);
  let fresh_start = u.fresh_start + dot(vec3(head / u.heads, head % u.heads, token), table3(u.strides));
  for (var i = span.first; i < span.end; i++) {
    var value = Whole();
    if token < 0 {
      value = past((head * u.held + position) * u.columns + i);
    } else if token < u.tokens {
      value = fresh(fresh_start + i);
    }
    set_cache(span.row * u.columns + i, value);
  }
}
