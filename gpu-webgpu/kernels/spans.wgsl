// An invocation's share of a matrix: the columns [first, end) of one row.
struct Span { row: i32, first: i32, end: i32 }

fn span_of(id: i32) -> Span {
  let spans = u32(u.columns + u.span - 1) / u32(u.span);
  let row = u32(id) / spans;
  let first = i32(u32(id) - row * spans) * u.span;
  return Span(i32(row), first, min(first + u.span, u.columns));
}
